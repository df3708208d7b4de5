"""Pictures of a model with an encoding."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbayes as fb
import oracle
from fastbayes import plot
from raw_forms import MODEL, X, Y


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ranks", "curves"])
def test_pictures_are_in_the_columns_own_units(encoding):
    plt.switch_backend("agg")
    model = fb.fit(X[["amount", "age"]], Y, encoding=encoding)
    ax = plot.densities(model.marginal(["age"]), ax=plt.figure().gca())
    areas = [
        np.sum(np.diff(x) * heights[1:])
        for x, heights in (line.get_data() for line in ax.lines[:2])
    ]
    assert sum(areas) == pytest.approx(1, abs=0.02)
    assert encoding == "curves" or np.allclose(areas, model.priors, atol=0.02)
    assert X.age.min() <= ax.get_xlim()[0] < 20
    by_amount = model.marginal(["amount"])
    amounts, heights = plot.posteriors(by_amount, ax=plt.figure().gca()).lines[0].get_data()
    assert X.amount.min() <= amounts[0] < X.amount.median() < amounts[-1] <= X.amount.max()
    exact = oracle.model_scores(by_amount.encoded, by_amount.encode(amounts[:, None]))
    assert_allclose(heights, exact["predict_proba"][:, 0], atol=1e-9)
    ax = plot.regions(model, data=(X, Y), ax=plt.figure().gca())
    assert_allclose(
        ax.images[0].get_extent(), [X.amount.min(), X.amount.max(), X.age.min(), X.age.max()]
    )
    with pytest.raises(ValueError, match="is for numbers, but 'job' has levels"):
        plot.regions(MODEL.marginal(["age", "job"]))
    plt.close("all")
