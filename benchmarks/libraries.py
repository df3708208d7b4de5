"""Wraps other libraries as peers, each at its best settings.

A peer is a dict from a query's name to a function of the rows. The queries are "predict",
"predict_proba", "log_density" and "decide"; a peer has those that it can answer.
"""

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import onnxruntime
import sklearn
from skl2onnx import to_onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from workloads import Array, Shape

Peer = dict[str, Callable[[Array], Array]]

sklearn.set_config(assume_finite=True)


def sklearn_solvers(shape: Shape) -> list[Any]:
    if shape.kind == "full":
        return [QuadraticDiscriminantAnalysis(solver=solver) for solver in ("eigen", "svd")]
    if shape.kind == "shared":
        return [LinearDiscriminantAnalysis(solver=solver) for solver in ("lsqr", "eigen", "svd")]
    return [GaussianNB(var_smoothing=0)]


def _from_probabilities(
    predict: Callable[[Array], Array], proba: Callable[[Array], Array], costs: Array
) -> Peer:
    return {
        "predict": predict,
        "predict_proba": proba,
        "decide": lambda X: (proba(X) @ costs.T).argmin(axis=1),
    }


def scikit_learn(estimator: Any, costs: Array) -> Peer:
    peer = _from_probabilities(estimator.predict, estimator.predict_proba, costs)
    if isinstance(estimator, GaussianNB):
        peer["log_density"] = lambda X: (
            estimator.predict_joint_log_proba(X) - np.log(estimator.class_prior_)
        )
    return peer


def onnx_runtime(estimator: Any, example: Array, costs: Array) -> Peer:
    graph = to_onnx(estimator, example[:1], options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    options.log_severity_level = 3

    def session_for(wanted: int) -> Callable[[Array], Array]:
        # Without the other output, the runtime drops the nodes that only it needs.
        pruned = type(graph)()
        pruned.CopyFrom(graph)
        del pruned.graph.output[1 - wanted]
        session = onnxruntime.InferenceSession(pruned.SerializeToString(), options)

        def run(X: Array) -> Array:
            # The runtime's intermediate arrays grow with the rows times the model's size, so
            # batches are faster.
            step = max(1024, (1 << 20) // X.shape[1])
            parts = [
                session.run(None, {"X": X[first : first + step]})[0]
                for first in range(0, len(X), step)
            ]
            parts = [part if wanted else part.reshape(-1) for part in parts]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)

        return run

    return _from_probabilities(session_for(0), session_for(1), costs)


def opencv_classifier(X: Array, y: Array) -> Any:
    """Trains OpenCV's model, which has only full covariances, equal priors and float32."""
    classifier = cv2.ml.NormalBayesClassifier_create()
    classifier.train(X.astype(np.float32), cv2.ml.ROW_SAMPLE, y.astype(np.int32))
    return classifier


def opencv(X: Array, y: Array) -> Peer:
    classifier = opencv_classifier(X, y)
    return {
        "predict": lambda X: classifier.predict(X.astype(np.float32, copy=False))[1].reshape(-1)
    }
