"""Draw the pictures of the manual into a folder: python pictures.py FOLDER."""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer, load_wine

import fastbayes as fb
from fastbayes import plot

MODEL = fb.Model([[0], [1]], [[0.5]], shared=True, classes=[1, 2], feature_names=["x"])
LOSS = fb.Loss([[0, 0.5], [1, 0]], rows="action")
NAMES = {1: r"$\omega_1$", 2: r"$\omega_2$", "x": "$x$"}


def one_feature(figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    plot.densities(MODEL, names=NAMES, ax=left).set_title("Minimum error")
    plot.posteriors(fb.Rule(MODEL, LOSS), names=NAMES, ax=right).set_title("Minimum risk")


def regions(figure: Figure) -> None:
    wine = load_wine()
    X, y = wine.data[:, [0, 6]], wine.target_names[wine.target]
    for ax, shared in zip(figure.subplots(1, 2), [True, False], strict=True):
        model = fb.fit(X, y, shared=shared)
        rule = fb.Rule(model, fb.Loss.zero_one(model.classes, reject=0.15))
        plot.regions(rule, data=(X, y), ax=ax)
        ax.set(
            xlabel="alcohol",
            ylabel="flavanoids",
            title="Shared covariance" if shared else "One for each class",
        )


def screening(figure: Figure) -> None:
    cells = load_breast_cancer()
    X, y = cells.data[:, [20, 27]], cells.target_names[cells.target]
    loss = fb.Loss(
        {
            "clear": {"benign": 0, "malignant": 20},
            "treat": {"benign": 1, "malignant": 0},
            "refer": 0.3,
        }
    )
    rule = fb.Rule(fb.tune(X, y).model, loss)
    figure.set_size_inches(7, 4.2)
    ax = plot.regions(rule, data=(X, y), ax=figure.subplots())
    ax.set(xlabel="worst radius", ylabel="worst concave points")


def trade_offs(figure: Figure) -> None:
    left, middle, right = figure.subplots(1, 3)
    plot.bayes_risk(MODEL, LOSS, names=NAMES, ax=left)
    plot.roc_curve(fb.roc_curve(MODEL, positive=2), names=NAMES, ax=middle)
    plot.reject_curve(fb.reject_curve(MODEL), ax=right)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    for draw in (one_feature, regions, screening, trade_offs):
        page = Figure(figsize=(10, 3.8), layout="constrained")
        draw(page)
        page.savefig(folder / f"{draw.__name__}.png", dpi=100)
