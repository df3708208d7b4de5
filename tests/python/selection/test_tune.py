"""What `tune` chooses, returns, warns of and refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

import fastbayes as fb
from samples import clusters, draw, random_model

X, Y = clusters(800)
NEW, NEW_Y = clusters(5000, seed=1)
TUNED = fb.tune(X, Y)


@pytest.mark.slow
def test_clusters_get_a_mixture_and_gaussians_do_not():
    assert TUNED.options["components"] > 1
    assert (
        np.mean(TUNED.model.predict(NEW) != NEW_Y)
        < 0.02
        < np.mean(fb.fit(X, Y).predict(NEW) != NEW_Y)
    )
    assert fb.tune(*draw(random_model(3, 4), 900)).options["components"] == 1


@pytest.mark.slow
def test_the_model_is_the_fit_of_the_options_with_a_calibration():
    model = TUNED.model
    again = fb.fit(X, Y, **TUNED.options).with_calibration(model.temperature, model.biases)
    assert (
        again.__getstate__()
        == model.__getstate__()
        == fb.tune(X, Y, threads=1).model.__getstate__()
    )


@pytest.mark.slow
@pytest.mark.parametrize("priors", [None, {"odd": 0.9, "even": 0.1}])
def test_posteriors_and_scores_are_out_of_fold(priors):
    folds = KFold(4)
    tuned = fb.tune(X, Y, cv=folds, priors=priors)
    model, expected = tuned.model, np.empty((800, 2))
    assert priors is None or model.priors.tolist() == [0.1, 0.9]
    own_shares = np.empty((800, 2))
    for train, test in folds.split(X):
        part = fb.fit(X[train], Y[train], **tuned.options)
        part = part.with_calibration(model.temperature, model.biases)
        expected[test] = part.with_priors(model.priors).predict_proba(X[test])
        own_shares[test] = part.with_priors(fb.fit(X, Y).priors).predict_proba(X[test])
    assert_allclose(tuned.posteriors, expected, atol=1e-7)
    truth = (Y == "odd").astype(int)
    assert tuned.log_loss == pytest.approx(-np.log(own_shares[np.arange(800), truth]).mean())
    assert tuned.error == pytest.approx(np.mean(own_shares.argmax(axis=1) != truth))


@pytest.mark.slow
def test_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    speaker = np.arange(900) // 30
    rows = rng.normal(size=(30, 4))[speaker] + 0.05 * rng.normal(size=(900, 4))
    names = pd.Series(speaker).map("speaker {}".format)
    # The labels can be told from the speaker, and from nothing that carries over to another.
    assert fb.tune(rows, speaker % 2).error < 0.05
    assert fb.tune(rows, speaker % 2, groups=names).log_loss > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "fixed",
    [
        {"components": 1},
        {"components": {"odd": 3}},
        {"shared": True},
        {"covariance_type": "spherical"},
        {"pooling": 0.42, "shrinkage": "auto", "unbiased": True},
        {"shared": False, "shrinkage_target": "identity", "component_prior": 1},
    ],
    ids=str,
)
def test_given_options_are_held_fixed(fixed):
    tuned = fb.tune(X, Y, **fixed)
    for options in (tuned.options, *(each["options"] for each in tuned.candidates)):
        assert {name: options[name] for name in fixed} == fixed
    assert len(tuned.candidates) > 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_classes_too_small_for_the_folds():
    rows = np.r_[X, [[0, 9], [0, -9], [0.5, -9], [0, -9.5]]]
    tuned = fb.tune(rows, [*Y, "lone", "few", "few", "few"])
    assert tuned.model.predict(rows[-4:]).tolist() == ["lone", "few", "few", "few"]
    assert tuned.posteriors[800, 2] == 0
    assert_allclose(tuned.posteriors.sum(axis=1), 1)
    assert tuned.log_loss < 0.1


@pytest.mark.slow
def test_frames_images_and_rows_without_weight():
    frame = pd.DataFrame(np.r_[X, [[np.nan, 0], [5, 0]]], columns=["u", "v"])
    tuned = fb.tune(frame, [*Y, "none", "none"], sample_weight=[1] * 800 + [0, 0])
    assert_allclose(
        tuned.model.predict_proba(frame[["v", "u"]][:800]), TUNED.model.predict_proba(X), atol=1e-6
    )
    assert_allclose(tuned.posteriors[-2:], [[np.nan] * 2, tuned.model.predict_proba([5, 0])])
    image = fb.tune(X.reshape(20, 40, 2).astype("f4"), Y.reshape(20, 40))
    assert (image.posteriors.shape, image.posteriors.dtype) == ((20, 40, 2), np.float32)


@pytest.mark.slow
def test_the_identity_is_chosen_where_features_share_a_unit():
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 10
    # Few rows, and faint features that only standardising would bring out.
    rows = np.c_[
        rng.normal(size=(10, 8))[labels] + rng.normal(size=(60, 8)),
        0.01 * rng.standard_t(2, (60, 150)),
    ]
    assert fb.tune(rows, labels).options["shrinkage_target"] == "identity"


@pytest.mark.slow
def test_the_result_prints_and_pickles(capsys):
    lines = repr(pickle.loads(pickle.dumps(TUNED))).splitlines()
    assert f"components={TUNED.options['components']}" in lines[0]
    assert f"error {TUNED.error:.2%}" in lines[1]
    assert "a little hopeful" in lines[1]
    losses = [each["log_loss"] for each in TUNED.candidates]
    assert_array_equal(losses, np.sort(losses))
    fb.tune(X, Y, progress=True)
    assert f"{len(losses)} candidates" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "more", "words"),
    [
        (["odd"] * 800, {}, "at least two classes"),
        (Y, {"groups": [1, 2]}, "800 rows but groups has shape"),
        (Y, {"groups": [1] * 800}, "one group"),
        (Y, {"groups": [1, None] * 400}, "group of row 1 is missing"),
        (Y, {"groups": Y}, "rows in two folds"),
        (Y, {"cv": 1}, "cv must be at least 2"),
        (Y, {"max_parameters": 0}, "max_parameters must be at least 1"),
        (Y, {"priors": [0.5, 0.6]}, "sum to 1"),
        (Y, {"pooling": 2}, "pooling is 2"),
    ],
    ids=range(9),
)
def test_refused(labels, more, words):
    with pytest.raises(ValueError, match=words):
        fb.tune(X, labels, **more)


def test_normalised_weights_are_warned_of():
    weights = np.full(len(X), 1 / len(X))
    for call in (
        lambda: fb.tune(X, Y, sample_weight=weights, shrinkage=0.1),
        lambda: fb.fit(X, Y, sample_weight=weights, shrinkage=0.1, components=3),
        lambda: TUNED.model.calibrated(X, Y, weights),
        lambda: fb.fit(X, Y, sample_weight=weights, shrinkage="auto"),
    ):
        with pytest.warns(fb.FitWarning) as caught:
            call()
        assert "800 rows sum to 1," in str(caught[0].message)


def test_the_result_names_a_class_that_was_not_judged():
    rare = np.arange(len(X)) < 50
    groups = np.where(rare, -1, np.arange(len(X)) % 8)
    tuned = fb.tune(X, np.where(rare, "rare", Y), groups=groups, cv=None, components=1)
    assert "leave out 50 of 800 rows, whose class lies in one fold: 'rare'" in repr(tuned)
    assert "leave out" not in repr(TUNED)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fastbayes.FitWarning")
def test_few_shots_of_many_features_try_few_matrices_for_each_class():
    rng = np.random.default_rng(0)
    y = np.arange(50) % 10
    tuned = fb.tune(rng.normal(size=(50, 128)) + 0.4 * rng.normal(size=(10, 128))[y], y)
    tried = [each["options"] for each in tuned.candidates]
    own = [each for each in tried if each["covariance_type"] == "full" and not each["shared"]]
    assert len(own) == 1


def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match="'colour' is no option of fit"):
        fb.tune(X, Y, colour=1)


class Recorder(StratifiedKFold):
    def split(self, X, y, groups=None):
        self.seen = y.tolist(), None if groups is None else groups.tolist()
        return super().split(X, y)


def test_a_splitter_gets_the_callers_labels_and_groups_and_may_not_cut_one_silently():
    groups, splitter = [f"site {row % 9}" for row in range(800)], Recorder()
    with pytest.warns(fb.FitWarning, match="cv puts 9 of the groups in several folds"):
        fb.tune(X, Y, groups=groups, cv=splitter, components=1)
    assert splitter.seen == (Y.tolist(), groups)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classes", "ignored"),
    [([1, 2], 0), ([1.0, 2.0], np.nan), (["a", "b"], None), (["a", "b"], "")],
)
def test_a_splitter_sees_ignored_rows_as_one_more_class(classes, ignored):
    y, splitter = [*np.array(classes)[(Y == "odd") * 1].tolist(), *[ignored] * 4000], Recorder()
    rows, label = np.r_[X, np.zeros((4000, 2))], np.nan if ignored is None else ignored
    tuned = fb.tune(rows, y, ignore_label=label, cv=splitter, components=1)
    assert splitter.seen[0][:800] == y[:800]
    assert len(set(splitter.seen[0][800:]) - set(classes)) == 1
    assert tuned.log_loss == pytest.approx(fb.tune(X, Y, components=1).log_loss, abs=0.01)


@pytest.mark.slow
def test_components_that_tune_chose_draw_no_warning_but_fixed_ones_do():
    kept = (Y == "even") | (np.arange(800) < 60)
    assert fb.tune(X[kept], Y[kept]).options["components"] > 1
    with pytest.warns(fb.FitWarning, match="'odd' got fewer components"):
        fb.tune(X[kept], Y[kept], components=2)


@pytest.mark.slow
@pytest.mark.parametrize("names", [[(k, "a") for k in range(5)], [0, 1, 2, "three", "four"]])
@pytest.mark.parametrize("cv", [5, GroupKFold(5)], ids=str)
def test_groups_may_be_any_values_that_can_be_hashed(names, cv):
    codes = np.arange(800) % 5
    tuned = fb.tune(X, Y, groups=pd.Series([names[k] for k in codes]), cv=cv, components=1)
    assert_allclose(tuned.posteriors, fb.tune(X, Y, groups=codes, components=1).posteriors)


@pytest.mark.slow
def test_tune_where_the_log_loss_is_exactly_zero(run_with_cpu_limit):
    code = """
        cluster = np.arange(400) % 4
        X = np.random.default_rng(0).normal(size=(400, 2)) + 100 * cluster[:, None]
        tuned = fb.tune(X, cluster % 2, threads=1)
        print(tuned.error, tuned.candidates[0]["log_loss"])
    """
    assert run_with_cpu_limit(code) == "0.0 0.0"
