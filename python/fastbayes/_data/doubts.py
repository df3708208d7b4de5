"""Finds features and labels that are allowed, but are more often accidents of reading a file."""

from collections.abc import Iterator, Sequence
from typing import Any

from .labels import blank_and_alike, spelled
from .names import is_saved_index


def doubts_about(feature_names: Sequence[str], classes: Sequence[Any]) -> Iterator[str]:
    """Yields the text of a warning for each doubt."""
    if indices := [name for name in feature_names if is_saved_index(name)]:
        yield (
            f"the feature {spelled(indices)} looks like a saved index of row numbers; drop it, or "
            "rename it if it is a feature"
        )
    blank, alike = blank_and_alike(label for label in classes if isinstance(label, str))
    if blank:
        yield f"the blank label {spelled(blank)} became a class; if it means none, drop its rows"
    if alike:
        yield (
            f"the labels {spelled(alike)} differ only in Unicode form, space or case, and each "
            "became a class; if they mean the same, spell them alike"
        )
