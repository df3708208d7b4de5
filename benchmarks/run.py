"""Times fastbayes beside its peers, after checking that their answers agree."""

import argparse
import os
import pkgutil
from importlib.metadata import version

from threadpoolctl import threadpool_info

import fastbayes as fb
from machine import Limits, processor

# Imported when they run: Dask's workers import this file, and the peers would fill their memory.
SUITES = {
    "quality": "quality:quality",
    "tune": "quality:tuning_time",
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
    "busy": "busy:busy",
    "row": "latency:one_row",
    "interrupt": "latency:interrupts",
    "memory": "memory:memory",
    "minimax": "beyond:minimax",
    "dask": "beyond:larger_than_memory",
    "raster": "raster:round_trip",
}
PACKAGES = ["numpy", "scikit-learn", "onnxruntime", "skl2onnx", "opencv-python-headless", "numba"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="suite", help=f"of {', '.join(SUITES)}; all by default"
    )
    chosen = parser.parse_args().suites or list(SUITES)
    if unknown := set(chosen) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    fb.show_config()
    print(f"{processor()}, {os.cpu_count()} cores")
    # OPENBLAS_CORETYPE can hold the peers to an older CPU's kernels.
    print("BLAS:", *{pool.get("architecture") for pool in threadpool_info()} - {None})
    print(", ".join(f"{package} {version(package)}" for package in PACKAGES), flush=True)
    limits = Limits()
    limits.measure()
    for name in chosen:
        pkgutil.resolve_name(SUITES[name])(limits)


if __name__ == "__main__":
    main()
