"""Puts the output of a run into the manual, so that no figure is copied by hand."""

import shutil
from collections.abc import Mapping

from machine import BUILD, HERE

DOCS = HERE.parent / "docs"


def write_page(outputs: Mapping[str, str]) -> None:
    """Replaces the text between each output's markers, which the page must already have."""
    page = DOCS / "benchmarks.md"
    text = page.read_text("utf-8")
    for name, output in outputs.items():
        start, end = f"<!-- {name} -->", "<!-- end -->"
        before, rest = text.split(start)
        _, after = rest.split(end, maxsplit=1)
        text = f"{before}{start}\n\n{output.strip()}\n\n{end}{after}"
    page.write_text(text, "utf-8")
    if "predict" in outputs:
        shutil.copy(BUILD / "predict.png", DOCS / "images")
