"""The calls that repeat options of `fit` keep its names, defaults, types and descriptions."""

import dataclasses
import inspect
import re

import dask.array as da
import numpy as np
import pytest

import fastbayes as fb
import fastbayes.dask
from fastbayes._data.options import FitOptions

FIT = inspect.signature(fb.fit).parameters
# These say which rows there are and how to run, and each call has its own form of them.
NOT_OPTIONS = {"X", "y", "sample_weight", "groups", "threads", "progress"}
OPTIONS = [name for name in FIT if name not in NOT_OPTIONS]
# These matter only to mixtures, an encoding or refinement.
BEYOND_PLAIN = {
    "components",
    "component_prior",
    "seed",
    "encoding",
    "categorical",
    "refinement",
    "refinement_temperature",
}
PLAIN = [name for name in OPTIONS if name not in BEYOND_PLAIN]
# Moments get these when they are made or updated, before the estimate.
BEFORE_ESTIMATE = {"ignore_label", "covariance_type", "shared"}

OPTIONS_OF = {
    fb.dask.fit: OPTIONS,
    fb.leave_one_out: PLAIN,
    fb.Moments.estimate: [name for name in PLAIN if name not in BEFORE_ESTIMATE],
}

X, Y = np.arange(12.0)[:, None], np.arange(12) // 6
CALLS = {
    fb.dask.fit: lambda **options: fb.dask.fit(da.from_array(X), Y, **options),
    fb.leave_one_out: lambda **options: fb.leave_one_out(X, Y, **options),
    fb.Moments.estimate: lambda **options: fb.Moments().update(X, Y).estimate(**options),
}

each_call = pytest.mark.parametrize("call", OPTIONS_OF, ids=lambda call: call.__qualname__)


def description(call, name):
    """Returns the words of a parameter's entry in the docstring, however they are wrapped."""
    entry = re.search(rf"^{name} : .*(\n    .*)+", inspect.getdoc(call), re.M)
    return entry[0].split()


@each_call
def test_the_named_options_are_those_of_fit(call):
    parameters = inspect.signature(call).parameters
    named = [each for name, each in parameters.items() if name in OPTIONS]
    assert named == [FIT[name] for name in OPTIONS_OF[call]]


@each_call
def test_the_options_are_described_as_in_fit(call):
    for name in OPTIONS_OF[call]:
        assert description(call, name) == description(fb.fit, name)


@each_call
def test_no_named_option_is_dropped_on_its_way_to_the_fit(call):
    # No option takes a complex number, so each one that arrives is refused.
    for name in OPTIONS_OF[call]:
        with pytest.raises((TypeError, ValueError), match=name):
            CALLS[call](**{name: 1j})


@each_call
def test_all_the_options_of_a_plain_fit_can_be_passed_whole(call):
    CALLS[call](**dataclasses.asdict(FitOptions()))


@each_call
def test_an_unknown_option_is_refused_with_the_known_ones(call):
    with pytest.raises(TypeError, match="'colour' is no option of fit; those are covariance_type"):
        CALLS[call](colour="red")


def test_the_defaults_of_fit_are_those_that_other_calls_fall_back_on():
    defaults = {name: FIT[name].default for name in OPTIONS if name != "ignore_label"}
    assert defaults == dataclasses.asdict(FitOptions())
