"""MkDocs hooks, which let the pages stay plain Markdown that links into the repository."""

import json
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
HEADERS = ROOT / "cpp/include/fastbayes"
SOURCE_LINK = re.compile(r"\]\(((?:\.\./)*)\.\./((?:benchmarks|cpp|python|tests)/[^)]+)\)")
RESULT_TYPE = re.compile(r"\w+(Result|Curve)|Report|Quadric")
# Pygments knows the other languages by their files' suffixes.
LANGUAGES = {"h": "c", "hpp": "cpp"}


def _entry(path: str, **options: object) -> str:
    """Returns the Markdown that has mkdocstrings document one object."""
    return f"::: {path}\n    options: {json.dumps(options)}\n\n"


def _main_reference() -> str:
    """Returns the package's page, ordered as the table of tasks, without private constructors."""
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


def _type_reference() -> str:
    """Returns the page that spells out the private type names, to which the signatures link."""
    text = "# Types in signatures\n\n"
    text += "These names shorten the signatures. They are not public, so do not import them.\n\n"
    source = (ROOT / "python/fastbayes/_types.py").read_text("utf-8")
    # CallOptions is in no public signature.
    aliases = re.findall(r"^(?!CallOptions)(\w+): TypeAlias", source, re.M)
    paths = [f"_types.{name}" for name in [*aliases, "DataFrame"]]
    paths.append("_selection.tune.FixedOptions")
    for path in sorted(paths, key=lambda path: path.rpartition(".")[2]):
        text += _entry(f"fastbayes.{path}", show_if_no_docstring=True, show_root_full_path=False)
    return text


def _source_page(name: str) -> str:
    """Returns a page that shows a file of the repository."""
    path = ROOT / name
    language = LANGUAGES.get(path.suffix[1:], path.suffix[1:])
    # The search shows a whole file as one result, so it takes only the headers, and ranks them low.
    search = "boost: 0.3" if path.parent == HEADERS else "exclude: true"
    return (
        f"---\nsearch: {{{search}}}\n---\n# {path.name}\n\n`{name}`\n\n"
        f"```{language}\n{path.read_text('utf-8')}```\n"
    )


def _check_headers_are_linked(linked: set[str]) -> None:
    """Stops the build if a public header has no page, since the headers are the C++ reference."""
    headers = {path.relative_to(ROOT).as_posix() for path in HEADERS.glob("[!.]*")}
    if unlinked := sorted(headers - linked):
        raise PluginError(f"No page links to {', '.join(unlinked)}. Add each to docs/embedding.md.")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the README, the API's pages, and a page for each source file that is linked to."""
    pages = {"index.md": (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")}
    pages["api/fastbayes.md"] = _main_reference()
    for path in (ROOT / "python/fastbayes").glob("[!_]*.py"):
        module = f"fastbayes.{path.stem}"
        pages[f"api/{module}.md"] = f"# {module}\n\n{_entry(module, show_root_heading=False)}"
    pages["api/types.md"] = _type_reference()
    linked = {
        name
        for page in files.documentation_pages()
        for _, name in SOURCE_LINK.findall(page.content_string)
    }
    _check_headers_are_linked(linked)
    for name in sorted(linked):
        pages[f"source/{name}.md"] = _source_page(name)
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Points the links into the repository at the site's pages, and typesets the formulas."""
    markdown = SOURCE_LINK.sub(
        r"](\1source/\2.md)", markdown.replace("](../README.md", "](index.md")
    )
    # Browsers draw MathML themselves, so the site loads no script for it.
    return re.sub(
        r"^```math\n(.*?)^```",
        lambda found: f"<div class=formula>{convert(found[1].strip(), display='block')}</div>",
        markdown,
        flags=re.S | re.M,
    )
