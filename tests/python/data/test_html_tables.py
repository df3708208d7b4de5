"""The HTML tables that a notebook shows for models, losses and reports."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd

import fastbayes as fb

LABELS = ["<b>&amp;", "<script>"]
X, Y = pd.DataFrame({"</td>": np.r_[0:10, 20:30]}), np.repeat(LABELS, 10)


def cells(shown):
    """The text of the captions and of each row, which markup in a label would break up."""
    root = ElementTree.fromstring(shown._repr_html_())
    return [each.text for each in root.iter("p")], [
        [c.text for c in row] for row in root.iter("tr")
    ]


def test_a_model():
    model = fb.fit(X, Y)
    assert cells(model) == (
        [repr(model)],
        [
            ["class", "prior", "rows", "shrinkage", "mean of </td>"],
            [LABELS[0], "0.5", "10", "0", "4.5"],
            [LABELS[1], "0.5", "10", "0", "24.5"],
        ],
    )
    mixture = model.grouped({"both": LABELS}).with_calibration(2)
    assert {"components": "2", "bias": "0"}.items() <= dict(
        zip(*cells(mixture)[1], strict=True)
    ).items()


def test_a_loss_and_its_rule():
    loss, model = fb.Loss.zero_one(LABELS), fb.fit(X, Y)
    table = [["action \\ class", *LABELS], [LABELS[0], "0", "1"], [LABELS[1], "1", "0"]]
    assert cells(loss) == ([], table)
    assert cells(fb.Rule(model, loss)) == ([f"Rule({model!r}) with the loss"], table)
    assert fb.Rule(model)._repr_html_() is None


def test_a_report():
    (caption,), rows = cells(fb.evaluate(fb.fit(X, Y), X, Y))
    assert caption.startswith("risk 0 ")
    assert [row[:3] for row in rows[1:]] == [[LABELS[0], "1", "0"], [LABELS[1], "0", "1"]]


def test_a_tuning_result():
    captions, rows = cells(fb.tune(X, Y))
    assert "error 0.00%" in captions[1]
    assert [row[2] for row in rows] == ["error", *"00000"]


def test_a_large_table_is_cut_short():
    _, rows = cells(fb.Model(np.eye(500), 1.0, covariance_type="spherical", shared=True))
    assert (len(rows), len(rows[0]), rows[-1][0]) == (25, 25, "499")
