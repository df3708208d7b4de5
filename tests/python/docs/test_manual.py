"""The manual's code runs and prints what it shows, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NUMBER = r"(\d+\.?\d*(?:e[-+]\d+)?)"


def examples_of(page):
    """Each block of Python, with the block of text that directly follows it."""
    pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text("utf-8"), re.S | re.M)


def assert_same_output(printed, shown):
    """A number's last digit may differ by one, as it can between CPUs."""
    ours, theirs = (re.split(NUMBER, " ".join(text.split())) for text in (printed, shown))
    assert ours[::2] == theirs[::2], printed
    for found, expected in zip(ours[1::2], theirs[1::2], strict=True):
        digits, _, exponent = expected.partition("e")
        places = len(digits.partition(".")[2])
        unit = 10.0 ** (int(exponent or 0) - places) if places else 0
        assert abs(float(found) - float(expected)) <= 1.01 * unit, printed


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")  # from rioxarray
@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_code_prints_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for code, shown in examples_of(page):
        exec(compile(code, str(page), "exec"), names)
        assert_same_output(capsys.readouterr().out, shown)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)# ]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["", ".dask", ".export", ".plot", ".sklearn", ".xarray"])
def test_the_reference_has_every_public_name(module):
    listed = re.findall(r"`(\w+)`", (ROOT / "docs" / "python.md").read_text("utf-8"))
    assert set(importlib.import_module(f"fastbayes{module}").__all__) <= set(listed)
