"""Times fastbayes beside its peers, after checking that their answers agree."""

import argparse
import io
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version

from threadpoolctl import threadpool_info

import fastbayes as fb
from machine import Limits, compiler_version, processor
from page import write_page
from tables import print_summary, print_table

# A suite is imported only when it runs. Dask's workers import this file, and the peers would fill
# their memory.
TABLE_SUITES = {
    "quality": "quality:quality",
    "tune": "large_table:large_table",
    "raw": "raw_tables:speed",
    "growth": "raw_tables:growth",
}
POLICY_SUITES = {"amounts": "policy:amounts", "explain": "policy:explanations"}
MATRIX_SUITES = {
    "wide": "jobs:wide",
    "losses": "jobs:losses",
    "pixels": "jobs:pixels",
    "estimate": "jobs:estimates",
    "gaps": "jobs:gaps",
    "predict": "scoring:predict",
    "queries": "scoring:other_queries",
    "fit": "fitting:fit",
    "mixture": "mixtures:mixtures",
    "shortcut": "shortcuts:shortcuts",
    "threads": "shortcuts:threads",
    "sweep": "sweep:sweep",
    "few": "few_rows:against_numpy",
    "singly": "few_rows:against_single_rows",
    "forms": "few_rows:forms_of_one_row",
    "busy": "busy:busy",
    "row": "latency:one_row",
    "interrupt": "latency:interrupts",
    "memory": "memory:memory",
    "minimax": "beyond:minimax",
    "dask": "beyond:larger_than_memory",
    "raster": "raster:round_trip",
    "avx2": "run:with_avx2",
}
# Each of these parts of the page is written from one run.
PARTS = {"tables": TABLE_SUITES, "policies": POLICY_SUITES, "matrices": MATRIX_SUITES}
# These suites run only when named, since the full run has their figures in other tables.
EXTRA_SUITES = {"limit": "shares:shares"}
PACKAGES = {
    "tables": ["numpy", "pandas", "scikit-learn", "catboost", "lightgbm"],
    "policies": ["numpy"],
    "matrices": [
        "numpy",
        "scikit-learn",
        "onnxruntime",
        "skl2onnx",
        "opencv-python-headless",
        "numba",
    ],
}


def with_avx2(_: Limits) -> None:
    """Repeats some suites with AVX2 in a new process, since each chooses its kernels once."""
    config = fb._core.config()
    if config["isa"] != "avx512":
        print(f"This run's own instruction set is {config['isa']}.")
        return
    environment = {**os.environ, "FASTBAYES_ISA": "avx2", "OPENBLAS_CORETYPE": "Haswell"}
    command = [sys.executable, __file__, "few", "singly", "limit"]
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    # The table before the first heading describes the machine again, so it is left out.
    print(done.stdout[done.stdout.index("###") :].replace("### ", "### AVX2: "))


def _describe_machine(packages: list[str]) -> None:
    # OPENBLAS_CORETYPE can hold the peers to an older CPU's kernels.
    blas = sorted({pool.get("architecture") for pool in threadpool_info()} - {None})
    rows = [
        ["Processor", f"{processor()}, {os.cpu_count()} cores"],
        ["Kernels", f"{fb._core.config()['isa']}; OpenBLAS's for {', '.join(blas)}"],
        ["Compiler", compiler_version()],
        *([package, version(package)] for package in packages),
    ]
    print_table("", ["This run", ""], rows)


def _output_of(work: Callable[[], None]) -> str:
    with redirect_stdout(io.StringIO()) as captured:
        work()
    print(captured.getvalue(), end="", flush=True)
    return captured.getvalue()


def _run(part: str, suites: dict[str, str]) -> dict[str, str]:
    """Runs the suites, and returns their outputs by the names of their markers on the page."""
    outputs = {f"machine for {part}": _output_of(partial(_describe_machine, PACKAGES[part]))}
    limits = Limits()
    limits.measure()
    for name, function in suites.items():
        outputs[name] = _output_of(partial(pkgutil.resolve_name(function), limits))
    if part == "matrices":
        outputs["summary"] = _output_of(print_summary)
    return outputs


def main() -> None:
    known = PARTS | {"matrices": MATRIX_SUITES | EXTRA_SUITES}
    names = [*PARTS, *(name for suites in known.values() for name in suites)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"of {', '.join(names)}")
    parser.add_argument("--page", action="store_true", help="also rewrite docs/benchmarks.md")
    options = parser.parse_args()
    asked = options.suites or list(PARTS)
    if unknown := set(asked) - set(names):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if options.page and set(asked) - set(PARTS):
        parser.error(f"each part of the page is one run, so --page takes only {', '.join(PARTS)}")
    if options.page and not os.environ.get("FASTBAYES_REFERENCE_DATA"):
        parser.error("--page needs the real data, whose folder FASTBAYES_REFERENCE_DATA must name")
    for part, suites in known.items():
        chosen = {name: suites[name] for name in asked if name in suites}
        if chosen := PARTS[part] if part in asked else chosen:
            outputs = _run(part, chosen)
            if options.page:
                write_page(outputs)


if __name__ == "__main__":
    main()
