"""`save` and `load`. Only the core reads and writes the bytes of a model file."""

from __future__ import annotations

import os

from . import _core
from ._data.arguments import ALL_THREADS
from ._errors import FileFormatError
from ._model import Model
from ._moments import Moments
from ._rule import Rule


def save(obj: Moments | Model | Rule, path: str | os.PathLike[str]) -> None:
    """Save to a file that Python, C++ and C can load on any CPU.

    The write is atomic: if it fails or is killed, a file already at the path stays whole.

    Parameters
    ----------
    obj : Moments, Model or Rule
        What to save.
    path : str or path-like
        The file to write.

    Raises
    ------
    TypeError
        If `obj` is of another type.
    OSError
        If the file cannot be written.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.save(model, "model.fastbayes")
    >>> fb.load("model.fastbayes").classes.tolist()
    ['a', 'b']
    """
    if not isinstance(obj, Moments | Model | Rule):
        raise TypeError(
            f"save takes Moments, a Model or a Rule, and then the path; not {type(obj).__name__}"
        )
    _core.save(obj._core, os.fspath(path))


def load(path: str | os.PathLike[str]) -> Moments | Model | Rule:
    """Load a file that `save` wrote, in this or any earlier release. No code in it is run.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    Moments, Model or Rule
        What was saved.

    Raises
    ------
    FileFormatError
        If the file is of another kind, truncated, altered, or of a newer format.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import fastbayes as fb
    >>> model = fb.Model([[0], [4]], [[1]], shared=True, classes=["a", "b"])
    >>> fb.save(model, "model.fastbayes")
    >>> fb.load("model.fastbayes").classes.tolist()
    ['a', 'b']
    """
    try:
        core = _core.load(os.fspath(path), ALL_THREADS)
        if isinstance(core, _core.Moments):
            return Moments._from_core(core)
        return Model._from_core(core) if isinstance(core, _core.Model) else Rule._from_core(core)
    except FileFormatError as error:
        raise FileFormatError(f"{os.fspath(path)}: {error}") from None
    except UnicodeDecodeError as error:
        raise FileFormatError(
            f"{os.fspath(path)}: the name {error.object!r} is not UTF-8; "
            "convert labels and feature names to that in the C++ program that saves them"
        ) from None
