"""Puts the output of a run into the manual, so that no figure is copied by hand."""

import re
import shutil
from collections.abc import Mapping

from machine import BUILD, HERE

DOCS = HERE.parent / "docs"


def write_page(outputs: Mapping[str, str]) -> None:
    """Each output replaces what stands between its marks, and it must have a place."""
    page = DOCS / "benchmarks.md"
    text = page.read_text("utf-8")
    for name, output in outputs.items():
        before, _, after = re.split(f"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- end -->)", text)
        text = f"{before}\n{output.strip()}\n\n{after}"
    page.write_text(text, "utf-8")
    shutil.copy(BUILD / "predict.png", DOCS / "images")
