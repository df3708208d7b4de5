"""Each column's share of a row's log-odds."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import fastbayes as fb
from oracle import mixture_scores, model_scores
from samples import LAYOUTS, dataset, draw, random_mixture, random_model, raw_table


def log_odds(model, rows, a, b):
    logs = mixture_scores(model, rows)["predict_log_proba"]
    return logs[:, a] - logs[:, b]


def shapley(value, rows, baseline, players):
    """By every order in which the players, each a list of features, can join the baseline."""
    shares = np.zeros((len(rows), len(players)))
    orders = list(permutations(range(len(players))))
    for order in orders:
        mixed = np.tile(baseline, (len(rows), 1))
        for player in order:
            before = value(mixed)
            mixed[:, players[player]] = rows[:, players[player]]
            shares[:, player] += value(mixed) - before
    return shares / len(orders)


@pytest.mark.slow
@pytest.mark.kernels
@pytest.mark.parametrize("d", [1, 5])
def test_single_gaussians_give_the_shapley_values(structure, d):
    model = random_model(3, d, *structure).with_calibration(1.7, [0.5, 0, -1])
    rows = draw(model, 70)[0]
    expected = shapley(
        lambda x: log_odds(model, x, 2, 0), rows, model.priors @ model.means, range(d)
    )
    assert_allclose(model.explain(rows, 2, 0), expected, atol=1e-11)
    assert_allclose(model.explain(rows[3], 0, 2), -expected[3], atol=1e-11)
    narrow = model.explain(rows.astype(np.float32), 2, 0)
    assert narrow.dtype == np.float32
    assert_allclose(narrow, expected, atol=1e-5)


@pytest.mark.slow
def test_a_column_of_a_raw_table_is_one_player(options):
    table, y = raw_table(classes=3)
    table = table[["age", "income", "job", "home"]]
    model = fb.fit(table, y, encoding="curves", **options)
    inner, names = model.encoded, model.encoded.feature_names
    players = [[f for f, name in enumerate(names) if name.startswith(column)] for column in table]
    assert sum(map(len, players)) == len(names) > 6
    rows = table[:60]
    assert rows.isna().sum()[["income", "job"]].all()
    expected = shapley(
        lambda x: log_odds(inner, x, 0, 1), model.encode(rows), inner.priors @ inner.means, players
    )
    assert_allclose(model.explain(rows, "bad", "good"), expected, atol=1e-9)
    assert_allclose(model.explain(rows.iloc[5].to_dict(), "bad", "good"), expected[5], atol=1e-9)


@pytest.mark.kernels
@pytest.mark.parametrize("d", [3, 37])
def test_a_mixtures_shares_add_up_to_its_log_odds(structure, d):
    model = random_mixture(d, *structure).with_calibration(0.8, [0, 1, 0])
    baseline = model.priors @ model.means
    rows = np.vstack([draw(model.components, 100)[0], baseline, baseline + 1e-7, baseline + 40])
    for a, b in (0, 1), (1, 2):
        expected = log_odds(model, rows, a, b) - log_odds(model, baseline[None], a, b)
        shares = model.explain(rows, model.classes[a], model.classes[b])
        assert_allclose(shares.sum(axis=1), expected, rtol=1e-10, atol=1e-10)
        assert_allclose(model.explain(rows[0], *model.classes[[a, b]]), shares[0], atol=1e-10)


@pytest.mark.slow
def test_a_mixture_averages_its_components_shapley_values(structure):
    model = random_mixture(3, *structure)
    parts, baseline = model.components, model.priors @ model.means
    rows = draw(parts, 20)[0]

    def of_class(k):
        def scores(x):
            return model_scores(parts, x)["discriminants"][:, model.component_classes == k]

        at_row, at_baseline = (
            scores(x) - logsumexp(scores(x), axis=1, keepdims=True) for x in (rows, baseline[None])
        )
        weights = (np.exp(at_row) - np.exp(at_baseline)) / (at_row - at_baseline)
        own = [shapley(lambda x, m=m: scores(x)[:, m], rows, baseline, range(3)) for m in range(3)]
        return np.einsum("nm,mnj->nj", weights / weights.sum(axis=1, keepdims=True), own)

    first, second = np.flatnonzero(np.bincount(model.component_classes) == 3)
    found = model.explain(rows, *model.classes[[first, second]])
    assert_allclose(found, of_class(first) - of_class(second), atol=1e-9)


def test_the_order_of_the_columns_does_not_matter(structure):
    model, order = random_mixture(5, *structure), [3, 0, 4, 2, 1]
    rows = draw(model.components, 50)[0]
    found = model.marginal(order).explain(rows[:, order], "b", "c")
    assert_allclose(found, model.explain(rows, "b", "c")[:, order], atol=1e-11)


@pytest.mark.parametrize("encoding", [None, "ranks"])
def test_refined_models_and_ignored_features(encoding):
    rows, y = dataset()
    rows[:, 1] = 7
    with pytest.warns(fb.FitWarning, match="constant"):
        model = fb.fit(rows, y, components=2, refinement=16, encoding=encoding)
    rows[:, 1] += 1
    shares, logs = model.explain(rows, 0, 1), model.predict_log_proba(rows)
    assert not shares[:, 1].any()
    assert np.ptp(logs[:, 0] - logs[:, 1] - shares.sum(axis=1)) < 1e-10
    assert not model.explain(rows, 1, 1).any()


def test_nearly_dependent_features_keep_their_digits():
    close = np.array([[1, 1 - 1e-11], [1 - 1e-11, 1]])
    model = fb.Model([[0, 0], [1, 1]], [close, 2 * close])
    rows = draw(model, 50)[0]
    logs = model.predict_log_proba(rows)
    assert np.ptp(logs[:, 0] - logs[:, 1] - model.explain(rows, 0, 1).sum(axis=1)) < 1e-8


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bits_depend_on_neither_layout_nor_threads_nor_place(layout):
    model = random_mixture(9)
    rows = draw(model.components, 9001)[0]
    expected = model.explain(rows, "b", "c", threads=1)
    assert_array_equal(model.explain(LAYOUTS[layout](rows), "b", "c", threads=2), expected)
    assert_array_equal(model.explain(rows[-25:].reshape(5, 5, 9), "b", "c")[4], expected[-5:])


@pytest.mark.parametrize("count", [1, 500])
def test_bad_rows_are_named(structure, count):
    model = random_mixture(4, *structure, ignored_features=[2])
    rows = draw(model.components, count)[0]
    for column, value, words in (2, np.nan, "NaN"), (1, np.inf, "infinity"):
        bad = rows.copy()
        bad[-1, column] = value
        with pytest.raises(ValueError, match=f"{words} at row {count - 1}, column {column}"):
            model.explain(bad, "a", "b")
    with pytest.raises(ValueError, match="'z'"):
        model.explain(rows, "a", "z")
    assert model.explain(rows[:0], "a", "b").shape == (0, 4)


def test_shares_that_overflow_are_refused():
    with pytest.raises(ValueError, match=r"in row 1, .* overflow"):
        random_model(2, 2).explain([[0, 0], [1e200, 0]], 0, 1)
