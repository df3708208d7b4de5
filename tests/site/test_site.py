"""Checks the built site for faults that a strict build lets through. Run `mkdocs build` first."""

import html
import re
from pathlib import Path

SITE = Path(__file__).resolve().parents[2] / "build/site"
# This many characters fit in a signature's box, in a window that is 1280 pixels wide.
COLUMNS = 100


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def pages(folder):
    found = {path.name: path.read_text("utf-8") for path in (SITE / folder).rglob("*.html")}
    assert found, f"{SITE / folder} has no pages"
    return found


def test_long_signatures_are_broken_into_lines():
    markup = "".join(pages("api").values())
    signatures = re.findall(r'<div class="doc-signature.*?</div>', markup, re.S)
    assert signatures
    assert [line for line in text_of("\n".join(signatures)).split("\n") if line[COLUMNS:]] == []


def test_parameters_read_as_their_docstrings_do():
    text = " ".join(text_of(pages("api")["fastbayes.html"]).split())
    assert 'encoding ({"linear", "ranks", "curves"}, optional)' in text


def test_source_pages_are_highlighted():
    token = re.compile(r'<span class="[a-z]{1,2}">')
    assert [name for name, page in pages("source").items() if not token.search(page)] == []


def test_no_page_loads_a_script_from_elsewhere():
    assert [name for name, page in pages(".").items() if '<script src="http' in page] == []
