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

# Imported when they run: Dask's workers import this file, and the peers would fill their memory.
SUITES = {
    "quality": "quality:quality",
    "tune": "quality:tuning_time",
    "raw": "raw_tables:quality_and_speed",
    "growth": "raw_tables:growth",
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
# The full run has these figures in other tables.
EXTRA_SUITES = {"limit": "shares:shares"}
PACKAGES = [
    "numpy",
    "scikit-learn",
    "onnxruntime",
    "skl2onnx",
    "opencv-python-headless",
    "numba",
    "catboost",
]


def with_avx2(_: Limits) -> None:
    """A process chooses its kernels once, so this takes another."""
    config = fb._core.config()
    if config["isa"] != "avx512":
        print(f"This run's own instruction set is {config['isa']}.")
        return
    environment = {**os.environ, "FASTBAYES_ISA": "avx2", "OPENBLAS_CORETYPE": "Haswell"}
    command = [sys.executable, __file__, "few", "singly", "limit"]
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    # The first table describes the machine again.
    print(done.stdout[done.stdout.index("###") :].replace("### ", "### AVX2: "))


def _describe_machine() -> None:
    # OPENBLAS_CORETYPE can hold the peers to an older CPU's kernels.
    blas = sorted({pool.get("architecture") for pool in threadpool_info()} - {None})
    rows = [
        ["Processor", f"{processor()}, {os.cpu_count()} cores"],
        ["Kernels", f"{fb._core.config()['isa']}; OpenBLAS's for {', '.join(blas)}"],
        ["Compiler", compiler_version()],
        *([package, version(package)] for package in PACKAGES),
    ]
    print_table("", ["This run", ""], rows)


def _output_of(work: Callable[[], None]) -> str:
    with redirect_stdout(io.StringIO()) as captured:
        work()
    print(captured.getvalue(), end="", flush=True)
    return captured.getvalue()


def main() -> None:
    known = SUITES | EXTRA_SUITES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"of {', '.join(known)}")
    parser.add_argument("--page", action="store_true", help="also rewrite docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if options.page and options.suites:
        parser.error("the page holds one whole run, so --page takes no suite")
    if options.page and not os.environ.get("FASTBAYES_REFERENCE_DATA"):
        parser.error("--page needs the real data, whose folder FASTBAYES_REFERENCE_DATA must name")
    outputs = {"machine": _output_of(_describe_machine)}
    limits = Limits()
    limits.measure()
    for name in options.suites or SUITES:
        outputs[name] = _output_of(partial(pkgutil.resolve_name(known[name]), limits))
    outputs["summary"] = _output_of(print_summary)
    if options.page:
        write_page(outputs)


if __name__ == "__main__":
    main()
