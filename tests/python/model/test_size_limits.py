"""Sizes past the limits are refused before anything is allocated."""

import tracemalloc

import numpy as np
import pytest

import fastbayes as fb


def zeros(*shape):
    return np.broadcast_to(0.0, shape)


def narrow(*shape):
    return np.broadcast_to(np.int8(0), shape)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fb.fit(zeros(10**6, 50), np.arange(10**6)), "65536 classes.*ID column"),
        (lambda: fb.fit(zeros(10**5, 2), [f"id{i}" for i in range(10**5)]), "ID column"),
        (lambda: fb.fit(zeros(1000, 200), np.arange(1000)), "ID column"),
        (lambda: fb.fit(zeros(20_000, 100), np.arange(20_000)), "ID column"),
        (lambda: fb.tune(zeros(20_000, 100), np.arange(20_000) % 15_000), "ID column"),
        (lambda: fb.tune(zeros(20_000, 2), np.arange(20_000) % 15_000, shared=True), "ID column"),
        (lambda: fb.fit(zeros(10**6, 2), np.linspace(0, 1, 10**6)), "continuous"),
        (lambda: fb.fit(zeros(4, 20_000), [0, 0, 1, 1]), "make it diagonal"),
        (lambda: fb.fit(zeros(4, 10**6), [0, 0, 1, 1], covariance_type="diag"), "limit of 262144"),
        (lambda: fb.Model(zeros(100, 4000), zeros(100, 4000, 4000)), "past the limit"),
    ],
)
def test_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: fb.Loss(narrow(70_000, 100), rows="action"),
        lambda: fb.Loss([[0] * 70_000] * 100, rows="action"),
        lambda: fb.Loss.zero_one(range(10**6)),
        lambda: fb.Model(narrow(20, 300_000), 1.0, covariance_type="spherical", shared=True),
        lambda: fb.Model([[0]], narrow(1, 3000, 3000)),
        lambda: fb.Model([[0]], [[[1]]], priors=narrow(10**7)),
        lambda: fb.Gaussian(narrow(10**7), 1),
        lambda: fb.fit([[0] * 20_000] * 400, [0, 1] * 200),
        lambda: fb.posterior(np.broadcast_to(np.float16(0), (100, 70_000)), "uniform"),
    ],
)
def test_refused_before_it_is_converted(call):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"limit|needs \(1, 1, 1\)"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


def test_a_chunk_with_one_row_of_each_class_is_no_id_column():
    assert len(fb.Moments().update(zeros(1500, 120), np.arange(1500)).classes) == 1500
