"""A fit needs memory in proportion to its model, and not to its rows."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("structure", [("full", True), ("diag", False), ("spherical", False)])
def test_memory_grows_neither_with_rows_nor_by_a_matrix_per_class(peak_growth, structure):
    setup = "X, y = np.random.default_rng(0).normal(size=(4000, 300)), np.arange(4000) % 500"
    work = f"""
        moments = fb.Moments(*{structure})
        for _ in range(40):
            moments.update(X, y, threads=2)
    """
    # A matrix for each class would take 180 MB, and the rows 380 MB.
    assert peak_growth(setup, work) < 40e6


@pytest.mark.slow
def test_the_measure_of_memory_sees_a_passing_array(peak_growth):
    assert 45e6 < peak_growth("np.ones(20_000_000)", "np.ones(6_000_000)") < 55e6


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "classes", "d"), [("diag", 2000, 2000), ("full", 12_000, 300)])
def test_fitting_many_shared_classes_takes_a_few_times_the_model(peak_growth, kind, classes, d):
    setup = f"X = np.random.default_rng(0).standard_normal(({2 * classes}, {d}), 'f4')"
    work = f"fb.fit(X, np.arange(len(X)) // 2, covariance_type='{kind}', shared=True, threads=1)"
    assert peak_growth(setup, work) < 4.5 * 8 * classes * d
