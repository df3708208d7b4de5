"""Prints results as Markdown tables, and keeps the summary of a run."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

# Each entry has the name of a kind of work, its peer, and every gain that was measured.
_SUMMARY: list[tuple[str, str, Sequence[float]]] = []


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n" if title else "")
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")


def add_to_summary(work: str, peer: str, gains: Sequence[float]) -> None:
    _SUMMARY.append((work, peer, gains))


def print_summary() -> None:
    rows = [
        [work, peer, as_gain(geometric_mean(gains)), as_gain(min(gains))]
        for work, peer, gains in _SUMMARY
    ]
    if rows:
        print_table("Gains over the peers", ["Work", "Against", "Usual gain", "Least"], rows)


def two_digits(value: float) -> str:
    """Rounds to two significant digits, since the noise of timing supports no more."""
    return f"{float(f'{value:.2g}'):g}"


def both_precisions(wide: float, narrow: float) -> str:
    return f"{two_digits(wide)} / {two_digits(narrow)}"


def as_gain(ratio: float) -> str:
    return f"{ratio:.1f}×" if 1 <= ratio < 9.95 else f"{two_digits(ratio)}×"


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else two_digits(seconds * 1e3)
