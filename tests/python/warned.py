"""A fit that is expected to warn."""

import pytest

import fastbayes as fb


def fit_with_warning(words, *arguments, **options):
    """Returns the fit, which must give just one warning, with these words, at its caller."""
    with pytest.warns(fb.FitWarning, match=words) as caught:
        model = fb.fit(*arguments, **options)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    return model
