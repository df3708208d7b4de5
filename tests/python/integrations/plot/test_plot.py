"""What each picture draws, as read back from its Axes."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

import fastbayes as fb
import oracle
from fastbayes import plot
from line_mixtures import COSTS, GRID, LOSS, line_models, on_the_grid
from samples import draw, random_mixture, random_model, raw_table

LABELS = [r"$5 \undefined{ to $9", "_hidden"]
LINE = fb.Model(
    [[0], [1]], [1, 4], covariance_type="spherical", classes=LABELS, feature_names=["$a_$"]
)
PLANE = random_model(2, 2, classes=LABELS, feature_names=["$a_$", "$^$"])


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.slow
@pytest.mark.parametrize(
    "picture",
    [
        lambda ax: plot.densities(LINE, ax=ax),
        lambda ax: plot.posteriors(fb.Rule(LINE, fb.Loss.zero_one(LABELS, 0.4)), ax=ax),
        lambda ax: plot.regions(PLANE, data=(draw(PLANE, 4)[0], LABELS * 2), ax=ax),
        lambda ax: plot.bayes_risk(PLANE, ax=ax),
        lambda ax: plot.roc_curve(fb.roc_curve(LINE, LABELS[0]), ax=ax),
        lambda ax: plot.reject_curve(fb.reject_curve(LINE, n_samples=256), label=LABELS[0], ax=ax),
    ],
)
def test_labels_are_drawn_as_typed(ax, picture):
    assert picture(ax) is ax
    # Read as a formula, the label would make this fail.
    ax.figure.savefig(io.BytesIO())
    assert LABELS[0] in " ".join(
        [ax.get_xlabel(), *(text.get_text() for text in ax.get_legend().get_texts())]
    )


def test_thresholds_and_the_shaded_error(ax):
    plot.densities(LINE, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == LABELS
    assert_allclose([line.get_xdata()[0] for line in ax.lines[2:]], LINE.boundary(*LABELS).roots())
    polygons = [path.vertices.T for shade in ax.collections for path in shade.get_paths()]
    area = sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in polygons)
    assert area == pytest.approx(fb.bayes_error(LINE), abs=1e-3)


def test_regions_show_the_rule(ax):
    rule = fb.Rule(PLANE, fb.Loss.zero_one(LABELS, 0.2))
    image = plot.regions(rule, ax=ax).images[0]
    left, right, bottom, top = image.get_extent()
    grid = np.stack(
        np.meshgrid(np.linspace(left, right, 600), np.linspace(bottom, top, 600)), axis=-1
    )
    is_grey = np.ptp(image.get_array()[..., :3], axis=-1) == 0
    assert np.array_equal(is_grey, rule.decide(grid) == "reject")
    assert "reject" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_wrong_number_of_features(ax):
    with pytest.raises(ValueError, match=r"marginal\(\[0\]\)"):
        plot.densities(PLANE, ax=ax)


def boundaries(ax):
    return np.vstack(ax.collections[-1].get_segments())


@pytest.mark.slow
def test_a_circular_boundary_is_a_round_line(ax):
    model = fb.Model([[0, 0], [0, 0]], [1, 4], covariance_type="spherical")
    plot.regions(model, aspect="equal", ax=ax).figure.draw_without_rendering()
    # The densities are equal where r^2 (1 - 1 / 4) / 2 = ln 4.
    assert_allclose(np.hypot(*boundaries(ax).T), np.sqrt(8 * np.log(4) / 3), rtol=1e-6)
    width, height = np.ptp(ax.transData.transform(boundaries(ax)), axis=0)
    assert width == pytest.approx(height, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("limits", [None, ((-20, 30), (9, -9))])
def test_regions_fill_the_axes(ax, limits):
    if limits:
        ax.set(xlim=limits[0], ylim=limits[1], aspect="equal")
    rule = fb.Rule(PLANE, per_unit={0: fb.Loss([[0, 1], [0.1, 0]], rows="action")})
    plot.regions(rule, data=([[40, 0], [np.nan, 1]], LABELS), ax=ax).figure.draw_without_rendering()
    assert_allclose(ax.images[0].get_extent(), [*ax.get_xlim(), *ax.get_ylim()])
    assert (ax.get_xlim(), ax.get_ylim()) == limits if limits else ax.get_xlim()[1] == 40
    assert ax.get_aspect() == (1 if limits else "auto")
    assert np.abs(np.diff(rule.risk(boundaries(ax)))).max() < 1e-5


NARROW = fb.Rule(
    fb.Model(
        [[0], [1], [5]], [1, 0.1, 2], covariance_type="spherical", classes=["low", "b", "high"]
    ),
    fb.Loss.zero_one(["low", "b", "high"], 0.2),
)


@pytest.mark.slow
@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("size", [(6.4, 4.8), (4, 3.5)])
@pytest.mark.parametrize(
    "picture",
    [
        lambda ax: plot.densities(NARROW, ax=ax),
        lambda ax: plot.posteriors(NARROW, ax=ax),
        lambda ax: plot.regions(random_model(8, 2), ax=ax),
        lambda ax: plot.bayes_risk(LINE, ax=ax),
        lambda ax: [plot.roc_curve(fb.roc_curve(LINE, each), ax=ax) for each in LABELS],
    ],
)
def test_no_text_crosses_a_curve_or_leaves_the_figure(picture, size, layout):
    ax = Figure(size, layout=layout).subplots()
    picture(ax)
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert legend.y1 <= ax.xaxis.label.get_window_extent().y0
    assert ax.figure.bbox.contains(*legend.p0)
    for box in (text.get_window_extent() for text in ax.texts):
        for line in ax.lines:
            path = line.get_transform().transform_path(line.get_path())
            assert not path.intersects_bbox(box, filled=False)


def test_a_narrow_region_keeps_its_name(ax):
    assert {"decide low", "decide high", "b"} <= {
        text.get_text() for text in plot.densities(NARROW, ax=ax).texts
    }


@pytest.mark.slow
def test_display_names_may_hold_mathtext(ax):
    plot.densities(LINE, names={LABELS[1]: r"$\omega_2$", "$a_$": "$x$"}, ax=ax)
    ax.figure.savefig(io.BytesIO())
    texts = [*ax.get_legend().get_texts()[:2], ax.xaxis.label]
    found = [(text.get_text(), text.get_parse_math()) for text in texts]
    assert found == [(LABELS[0], False), (r"$\omega_2$", True), ("$x$", True)]
    with pytest.raises(TypeError, match="mapping"):
        plot.densities(LINE, names=["a", "b"], ax=ax)


def test_reliability_draws_the_class_that_is_asked_for(ax):
    posteriors, y = [[0.25, 0.5, 0.25]] * 4 + [[0.75, 0.25, 0]] * 2, list("abbcab")
    plot.reliability(posteriors, y, list("abc"), positive="a", ax=ax)
    assert_allclose(ax.lines[-1].get_xydata(), [[0.25, 0.25], [0.75, 0.5]])
    assert ax.get_xlabel() == "posterior of a"
    plot.reliability(posteriors, y, list("abc"), positive="b", ax=ax)
    assert ax.get_xlabel() == "posterior of the class"


@pytest.mark.slow
def test_reasons_show_the_largest_shares_with_the_rows_values(ax):
    table, y = raw_table()
    model = fb.fit(table, y, encoding="ranks")
    row = table.iloc[0].to_dict() | {"income": None, "job": "driver"}
    shares = dict(zip(table, model.explain(row, "bad", "good"), strict=True))
    ranked = sorted(shares, key=lambda name: -abs(shares[name]))
    plot.reasons(fb.Rule(model), row, "bad", "good", top=5, ax=ax).figure.draw_without_rendering()
    labels = [text.get_text() for text in ax.get_yticklabels()]
    assert [label.split()[0] for label in labels] == [*ranked[:5], "3"]
    assert {"income is missing", "job = driver"} <= set(labels)
    widths = [bar.get_width() for bar in ax.patches]
    assert_allclose(widths, [*map(shares.get, ranked[:5]), sum(map(shares.get, ranked[5:]))])
    assert min(text.get_window_extent().x0 for text in ax.get_yticklabels()) > 0
    every = plot.reasons(model, row, "bad", "good", ax=Figure().subplots()).get_yticklabels()
    assert f"phone = {row['phone']}" in [text.get_text() for text in every]
    with pytest.raises(ValueError, match="for one row"):
        plot.reasons(model, table[:2], "bad", "good", ax=ax)


@pytest.mark.parametrize("encoding", [None, "ranks"])
@pytest.mark.parametrize(
    ("options", "gap"),
    [
        ({"nodata": -9999}, -9999),
        ({"nodata": -9999, "missing": "marginalize"}, -9999),
        ({"nodata": np.nan}, np.nan),
        ({"missing": "marginalize"}, np.nan),
    ],
)
def test_reasons_refuse_a_value_that_the_rule_leaves_out(ax, options, gap, encoding):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    rows[0, 1] = np.nan if encoding else 0
    model = fb.fit(rows, np.arange(100) % 2, encoding=encoding)
    rule = fb.Rule(model, **options)
    with pytest.raises(ValueError, match="that the rule takes for missing"):
        plot.reasons(rule, [0.5, gap, 1], 0, 1, ax=ax)
    widths = [bar.get_width() for bar in plot.reasons(rule, rows[1], 0, 1, ax=ax).patches]
    assert_allclose(sorted(widths), sorted(model.explain(rows[1], 0, 1)))


@pytest.mark.slow
@line_models
def test_densities_and_regions_of_mixtures(model):
    line, plane = Figure().subplots(2)
    heights = plot.densities(model, ax=line).get_lines()[0]
    assert trapezoid(*heights.get_data()[::-1]) == pytest.approx(model.priors[0], abs=1e-3)
    assert len(plot.regions(random_mixture(2), ax=plane).get_lines()) == 14


@pytest.mark.slow
@line_models
def test_posteriors_are_drawn_with_a_threshold_wherever_they_cross(ax, model):
    first, second, *thresholds = plot.posteriors(model, ax=ax).get_lines()
    exact = oracle.mixture_scores(model, first.get_xdata()[:, None])["predict_proba"]
    assert_allclose(np.c_[first.get_ydata(), second.get_ydata()], exact, atol=1e-12)
    left, right = ax.get_xlim()
    shown = GRID[(left <= GRID) & (right >= GRID)]
    winners = oracle.mixture_scores(model, shown[:, None])["predict_proba"].argmax(axis=1)
    crossings = shown[np.flatnonzero(np.diff(winners))]
    assert len(crossings) > 0
    assert_allclose([line.get_xdata()[0] for line in thresholds], crossings, atol=1e-3)


@pytest.mark.slow
@line_models
def test_the_bayes_risk_is_drawn_for_every_prior_with_the_minimax_rule_at_its_peak(ax, model):
    curve, minimax_rule, peak = plot.bayes_risk(model, LOSS, ax=ax).get_lines()
    masses = on_the_grid(model)[0]

    def least_risk(prior):
        return ((COSTS * [prior, 1 - prior]) @ masses.T).min(axis=0).sum()

    priors, risks = curve.get_data()
    expected = [least_risk(prior) for prior in priors]
    assert (priors[0], priors[-1]) == (0, 1)
    assert_allclose(risks, expected, atol=2e-3)
    assert_allclose(minimax_rule.get_ydata(), max(expected), atol=2e-3)
    ((prior, risk),) = peak.get_xydata()
    assert_allclose([risk, least_risk(prior)], max(expected), atol=2e-3)


@pytest.mark.slow
def test_reliability_and_confusion():
    labels = [r"$\undefined{", "_hidden"]
    posteriors, y = [[0.85, 0.15]] * 4 + [[0.1, 0.9]] * 2, [labels[k] for k in (0, 0, 0, 1, 1, 1)]
    left, right = Figure().subplots(2)
    plot.reliability(posteriors, y, labels, label="$ours$", ax=left)
    assert_allclose(left.get_lines()[1].get_xydata(), [[0.15, 0.25], [0.9, 1]])
    plot.confusion(fb.evaluate(fb.Loss.zero_one(labels), posteriors, y), ax=right)
    assert [text.get_text() for text in right.texts] == ["3", "0", "1", "2"]
    assert [text.get_text() for text in right.get_yticklabels()] == labels
    left.figure.savefig(io.BytesIO())
    many = plot.reliability(
        [[0.2, 0.5, 0.3]] * 4, list("abbb"), list("abc"), ax=Figure().subplots()
    )
    assert_allclose(many.get_lines()[1].get_xydata(), [[0.5, 0.75]])
