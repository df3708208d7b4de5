"""MkDocs hooks, which let the pages stay plain Markdown that links into the repository."""

import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
SOURCE_LINK = re.compile(r"\]\(((?:\.\./)*)\.\./((?:benchmarks|cpp|python|tests)/[^)]+)\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the README, the API's pages, and a page for each source file that is linked to."""
    pages = {"index.md": (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")}
    for path in (ROOT / "python/fastbayes").glob("*.py"):
        module = "fastbayes" if path.stem == "__init__" else f"fastbayes.{path.stem}"
        if "._" not in module:
            pages[f"api/{module}.md"] = (
                f"---\ntitle: {module}\n---\n::: {module}\n    options:\n      heading_level: 1\n"
            )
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
