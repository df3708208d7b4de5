"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")


def print_summary(what: str, ratios: Sequence[float]) -> None:
    mean, least = as_gain(geometric_mean(ratios)), as_gain(min(ratios))
    print(f"\n{what}: {mean} as a geometric mean, {least} at worst.", flush=True)


def two_digits(value: float) -> str:
    """The noise supports no more."""
    return f"{float(f'{value:.2g}'):g}"


def as_gain(ratio: float) -> str:
    return f"{ratio:.1f}×" if 1 <= ratio < 9.95 else f"{two_digits(ratio)}×"


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else two_digits(seconds * 1e3)
