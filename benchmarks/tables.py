"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")


def print_summary(what: str, ratios: Sequence[float]) -> None:
    mean = geometric_mean(ratios)
    print(f"\n{what}: {mean:.1f}× as a geometric mean, {min(ratios):.1f}× at worst.", flush=True)


def milliseconds(seconds: float | None) -> str:
    """To two digits, which is all that the noise supports."""
    if seconds is None:
        return "-"
    return f"{float(f'{seconds * 1e3:.2g}'):g}"
