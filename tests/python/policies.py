"""A loss with costs per unit of two features, and its risks in plain NumPy."""

import numpy as np

import fastbayes as fb

ACTIONS = ["hold", "pass", "refer", "stop"]
FIXED = np.array([[0, 1, 2], [1, 0, 1], [0.5, 0.5, 0.5], [2, 1, 0]])
FIRST = np.array([[0, 0.3, 0.6], [0.4, 0, 0.1], [0, 0, 0], [0.1, 0.5, 0]])
SECOND = np.array([[0, -0.1, 0.2], [0.05, 0, 0], [0.02, 0.02, 0.02], [0, 0.1, -0.1]])


def loss_of(matrix):
    return fb.Loss(matrix, rows="action", actions=ACTIONS)


def rule_with_amounts(model, first=0, second=3, **options):
    per_unit = {first: loss_of(FIRST), second: loss_of(SECOND)}
    return fb.Rule(model, loss_of(FIXED), per_unit=per_unit, **options)


def tables(first, second):
    """Each row's costs, from its two amounts."""
    first, second = (np.asarray(each, float)[:, None, None] for each in (first, second))
    return FIXED + first * FIRST + second * SECOND


def risks(posteriors, first, second):
    return np.einsum("nk,nak->na", posteriors, tables(first, second))
