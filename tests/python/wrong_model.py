"""A model, and a law whose rows are heavy-tailed and far wider than the model has them.

They try the promises that must hold however wrong a model is.
"""

from scipy import stats

import fastbayes as fb

NARROW = fb.Model([[0], [1]], [[0.01]], shared=True, classes=["null", "other"])
HEAVY_TAILS = stats.t(2)
