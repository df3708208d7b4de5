"""An error about the shape or the values of X names a cure that the call offers."""

import numpy as np
import pytest

import fastbayes as fb
from small_table import FRAME, PLAIN, X, Y


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda: PLAIN.predict(np.zeros((3, 32, 40))), r"moveaxis\(X, 0, -1\)"),
        (lambda: fb.fit(np.zeros((3, 32, 40)), np.zeros((32, 40))), r"moveaxis\(X, 0, -1\)"),
        (lambda: fb.fit(np.zeros((120, 4, 9)), Y), r"reshape\(len\(X\), -1\)"),
        (
            lambda: fb.fit(np.c_[X, X**2], Y).predict(np.zeros((9, 2, 3))),
            r"reshape\(len\(X\), -1\)",
        ),
        (lambda: fb.fit(X.T, Y), r"X\.T"),
        (lambda: fb.fit(FRAME.to_dict("list"), Y), r"pandas\.DataFrame\(X\)"),
        (lambda: fb.fit(X, np.eye(2)[Y]), "one-hot.*argmax"),
        (lambda: fb.fit(FRAME.assign(e=list(X)), Y), r"pass X\['e'\]"),
        (
            lambda: fb.fit(FRAME.astype(object).replace(X[7, 1], "?"), Y),
            "column '.' is|the text '\\?' at row",
        ),
    ],
)
def test_messages_name_the_cure(call, cure):
    with pytest.raises((ValueError, TypeError), match=cure):
        call()


@pytest.mark.parametrize(
    "rows", [np.where(X[3, 1] == X, np.nan, X), np.ma.masked_equal(X, X[3, 1])]
)
def test_a_rule_is_advised_only_where_one_can_be_used(rows):
    for call in (
        lambda: fb.fit(rows, Y),
        lambda: fb.tune(rows, Y, encoding=None),
        lambda: PLAIN.calibrated(rows, Y),
        lambda: PLAIN.gaussian(0).log_density(rows),
        lambda: fb.estimate_priors(PLAIN, rows),
        lambda: fb.outlier_distance(PLAIN, rows, 0.1),
        lambda: fb.minimax(PLAIN, data=(rows, Y)),
        lambda: fb.neyman_pearson(PLAIN, 0, 0.1, data=(rows, Y)),
        lambda: fb.roc_curve(PLAIN, 1, data=(rows, Y)),
        lambda: fb.reject_curve(PLAIN, data=(rows, Y)),
    ):
        with pytest.raises(ValueError, match=r"(NaN|masked) at row \d+, column \d; [^R]*$"):
            call()
    for call in (lambda: PLAIN.predict(rows), lambda: fb.evaluate(PLAIN, rows, Y)):
        with pytest.raises(ValueError, match="Rule that has missing='marginalize'"):
            call()
