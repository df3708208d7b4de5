"""Input on which a search could go on for ever. A child runs each, so that a hang is a failure."""

LIMITED = """
        import resource
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        import numpy as np, fastbayes as fb
"""


def test_tune_where_the_log_loss_is_exactly_zero(run_python):
    code = """
        cluster = np.arange(400) % 4
        X = np.random.default_rng(0).normal(size=(400, 2)) + 100 * cluster[:, None]
        tuned = fb.tune(X, cluster % 2, threads=1)
        print(tuned.error, tuned.candidates[0]["log_loss"])
    """
    assert run_python(LIMITED + code) == "0.0 0.0"


def test_neyman_pearson_where_float32_cannot_hold_the_margin(run_python):
    code = """
        model = fb.Model([[0], [1]], [[[1]], [[4]]])
        y = np.repeat([0, 1], 60)
        X = np.random.default_rng(0).normal(size=(120, 1)).astype("f4")
        rates = set()
        for wild in np.geomspace(1e3, 1e30, 60):
            X[0] = -wild
            found = fb.neyman_pearson(model, 0, 0.05, data=(X, y), confidence=0.95)
            rates.add(found.false_alarm_rate)
        print(rates)
    """
    # So few rows allow no false alarm at all, so the wild row sets the threshold.
    assert run_python(LIMITED + code) == "{0.0}"
