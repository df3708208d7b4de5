"""MkDocs hooks, which let the pages stay plain Markdown that links into the repository."""

import json
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
SOURCE_LINK = re.compile(r"\]\(((?:\.\./)*)\.\./((?:benchmarks|cpp|python|tests)/[^)]+)\)")
RESULT_TYPE = re.compile(r"\w+(Result|Curve)|Report|Quadric")


def _entry(path: str, **options: object) -> str:
    return f"::: {path}\n    options: {json.dumps(options)}\n\n"


def _main_reference() -> str:
    """In the order of the reference page's table of tasks, without private constructors."""
    text = "# fastbayes\n\n"
    table = (ROOT / "docs/python.md").read_text("utf-8")
    for task, names in re.findall(r"^\| ([A-Z][^|]*) \| (`.*`) \|$", table, re.M):
        text += f"## {task}\n\n"
        for name in re.findall(r"`([^_`]\w*)`", names):
            shows_constructor = not RESULT_TYPE.fullmatch(name)
            text += _entry(
                f"fastbayes.{name}", heading_level=3, merge_init_into_class=shows_constructor
            )
    return text


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the README, the API's pages, and a page for each source file that is linked to."""
    pages = {"index.md": (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")}
    pages["api/fastbayes.md"] = _main_reference()
    for path in (ROOT / "python/fastbayes").glob("[!_]*.py"):
        module = f"fastbayes.{path.stem}"
        pages[f"api/{module}.md"] = f"# {module}\n\n{_entry(module, show_root_heading=False)}"
    for page in files.documentation_pages():
        for _, name in SOURCE_LINK.findall(page.content_string):
            code = (ROOT / name).read_text("utf-8")
            pages[f"source/{name}.md"] = f"# {name}\n\n```{Path(name).suffix[1:]}\n{code}```\n"
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = SOURCE_LINK.sub(
        r"](\1source/\2.md)", markdown.replace("](../README.md", "](index.md")
    )
    # Browsers draw MathML themselves, so the site loads no script for it.
    return re.sub(
        r"^```math\n(.*?)^```",
        lambda found: f"<div>{convert(found[1].strip(), display='block')}</div>",
        markdown,
        flags=re.S | re.M,
    )
