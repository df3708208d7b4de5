"""The files and pickles that each release wrote, in tests/fixtures, still load."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import fastbayes as fb
from fastbayes.sklearn import GaussianBayesClassifier
from samples import dataset

VERSIONS = sorted(
    path.parent for path in (Path(__file__).parents[2] / "fixtures").glob("*/expected.json")
)
X, Y = dataset()


def test_there_are_fixtures():
    assert [folder.name for folder in VERSIONS] == ["v1", "v2", "v3"]


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_files_of_every_released_version_load(folder):
    expected = json.loads((folder / "expected.json").read_text())
    assert {path.stem for path in folder.glob("*.fastbayes")} == set(expected["files"])
    for name, wanted in expected["files"].items():
        loaded = fb.load(folder / f"{name}.fastbayes")
        assert type(loaded).__name__.lower() == name.rpartition("-")[2]
        loaded = loaded.estimate() if isinstance(loaded, fb.Moments) else loaded
        rule = fb.Rule(loaded) if isinstance(loaded, fb.Model) else loaded
        assert rule.decide_index(expected["rows"]).tolist() == wanted["indices"]
        assert (repr(rule.actions.tolist()), rule.actions.dtype.str) == (
            wanted["labels"],
            wanted["dtype"],
        )


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_pickles_of_every_released_version_load(folder):
    moments, model, loss, rule, gaussian, quadric, report, minimax, test, roc, rejection = (
        pickle.loads((folder / "objects.pickle").read_bytes())
    )
    assert moments.means.tolist() == [[1]]
    assert repr(report).splitlines()[2].split()[:3] == ["a", "0.7602", "0.2398"]
    assert [model.predict([0.7]), rule.decide([0.7]), loss.decide([0.4, 0.6])] == ["b", "a", "a"]
    assert_allclose(
        [
            *gaussian.mean,
            *quadric.roots(),
            report.risk,
            minimax.risk,
            test.power,
            roc.auc,
            *rejection.risk,
        ],
        [1, 0.5, 0.2397500611, 0.1649804719, 0.4087972198, 1, 0, 0],
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_estimators_of_every_released_version_load(folder):
    unfitted, costly, streamed = pickle.loads((folder / "estimators.pickle").read_bytes())
    assert unfitted.get_params() == GaussianBayesClassifier(pooling=0.5).get_params()
    assert unfitted.fit(X, Y).score(X, Y) > 0.5
    # Unit variances about 1 and 5 give "b" the log-odds 4 (x - 3).
    assert_allclose(costly.decision_function([[2.0]]), [-4])
    assert costly.predict([[1.8], [1.9]]).tolist() == ["a", "b"]
    assert clone(costly).loss == costly.loss
    assert_allclose(streamed.predict_proba([[3.0]]), [[0.5, 0.5, 0]])
    assert streamed.partial_fit([[9.0], [11]], ["c", "c"]).predict([[10.0]]) == ["c"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("folder", VERSIONS[2:], ids=lambda folder: folder.name)
def test_encodings_of_every_released_version_load(folder):
    expected = json.loads((folder / "tables" / "expected.json").read_text())
    records = expected["records"]
    for encoding, wanted in expected["files"].items():
        rule = fb.load(folder / "tables" / f"{encoding}-rule.fastbayes")
        assert (rule.model.encoding, repr(rule.model.levels)) == (encoding, wanted["levels"])
        assert_allclose(rule.model.means, wanted["means"])
        assert_allclose(rule.model.encode(records), wanted["features"], atol=1e-12)
        assert_allclose(rule.posteriors(records), wanted["posteriors"], atol=1e-9)
        assert rule.decide(records[0] | {"age": -9999}) == "outlier"
    estimator = pickle.loads((folder / "tables" / "estimator.pickle").read_bytes())
    assert_allclose(estimator.predict_proba(records), expected["files"]["ranks"]["posteriors"])


@pytest.mark.parametrize("folder", VERSIONS[2:], ids=lambda folder: folder.name)
def test_refined_models_of_every_released_version_load(folder):
    expected = json.loads((folder / "refined" / "expected.json").read_text())
    for name, posteriors in expected["files"].items():
        model = fb.load(folder / "refined" / f"{name}-model.fastbayes")
        assert (model.refinement, model.temperature) == (16, 1.5)
        assert_allclose(model.means, expected["means"])
        assert_allclose(model.predict_proba(expected["rows"]), posteriors, atol=1e-9)


@pytest.mark.parametrize("folder", VERSIONS[2:], ids=lambda folder: folder.name)
def test_policies_of_every_released_version_load(folder):
    expected = json.loads((folder / "policies" / "expected.json").read_text())
    for name, risks in expected["files"].items():
        rule = fb.load(folder / "policies" / f"{name}-rule.fastbayes")
        assert_allclose(rule.risk(expected["rows"]), risks, atol=1e-9)
        assert rule.budgets == {"refer": 0.02}
        assert np.sum(rule.decide(expected["rows"]) == "refer") == 2
        assert np.sum(np.argmin(risks, axis=1) == 2) > 2
    report = pickle.loads((folder / "policies" / "report.pickle").read_bytes())
    assert (report.risk, report.decided, report.unknown_flagged) == (0.25, 0.8, 1)
    assert report.standard_error == pytest.approx(0.25)
    assert report.log_loss == pytest.approx(0.8 * np.log(2))


def test_an_estimator_pickled_before_a_parameter_existed_gets_its_default():
    old = GaussianBayesClassifier(shared=True)
    del old.unbiased
    loaded = pickle.loads(pickle.dumps(old))
    assert (loaded.shared, loaded.get_params()["unbiased"]) == (True, False)


def through_file(saved, path):
    fb.save(saved, path)
    return fb.load(path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("folder", VERSIONS[1:], ids=lambda folder: folder.name)
def test_pickles_of_tuning_load(folder):
    tuned, estimator, report = pickle.loads((folder / "tuning.pickle").read_bytes())
    assert tuned.options["components"] == estimator.best_params_["components"] == 2
    assert "hopeful" in repr(tuned)
    centres = [[0], [5], [10], [15]]
    assert (
        tuned.model.predict(centres).tolist()
        == estimator.predict(centres).tolist()
        == ["even", "odd"] * 2
    )
    assert_allclose(report.interval(), [0, 1 - 0.025**0.25])


@pytest.mark.parametrize("folder", VERSIONS[1:], ids=lambda folder: folder.name)
def test_pickled_rules_of_releases_keep_what_they_were_made_for(folder, tmp_path):
    minimax, test = pickle.loads((folder / "objects.pickle").read_bytes())[7:9]
    assert "a minimax rule" in repr(minimax.rule)
    assert "Neyman-Pearson" in repr(through_file(test.rule, tmp_path / "rule"))
