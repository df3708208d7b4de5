"""Input that is allowed, but is more often an accident, draws a warning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from small_table import FRAME, PLAIN, X, Y, libraries, read


@libraries
def test_a_saved_index_is_warned_of(library):
    with pytest.warns(fb.FitWarning, match="saved index"):
        fb.fit(read(library, FRAME.to_csv()), Y)


@pytest.mark.parametrize(
    ("stray", "cause"),
    [
        ("no ", "space or case"),
        ("No", "space or case"),
        (" ", "blank"),
        ("\uff4eo", "Unicode form"),
    ],
)
def test_stray_labels_are_warned_of(stray, cause):
    with pytest.warns(fb.FitWarning, match=cause):
        fb.fit(X, [stray, *np.array(["no", "yes"])[Y[1:]]], shared=True)


def test_a_series_in_another_order_than_the_frame_is_paired_by_position_with_a_warning():
    with pytest.warns(UserWarning, match=r"same index in different orders.*\.loc"):
        model = fb.fit(FRAME, pd.Series(Y, index=FRAME.index[::-1]))
    assert_array_equal(model.means, PLAIN.means)
    assert_array_equal(fb.fit(FRAME, pd.Series(Y, index=FRAME.index + 1)).means, PLAIN.means)
