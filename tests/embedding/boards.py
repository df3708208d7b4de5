"""What the tests on emulated microcontrollers share: rows as C, and the manual's table of sizes."""

import re

from building import ROOT

import fastbayes as fb
from samples import draw, random_model

# These are the lines of the manual's table, each with the options of its fit.
FITS = {
    "Full": {},
    "Shared": {"shared": True},
    "Diagonal": {"covariance_type": "diag"},
    "Full, encoded as ranks": {"encoding": "ranks"},
}
SIZED_RULES = [name + ending for name in FITS for ending in ("", ", with outliers")]


def rows_header(X, attribute):
    spelled = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
    rows = ",".join(
        f"{{{','.join(spelled.get(str(x), str(x)) for x in row)}}}" for row in X.tolist()
    )
    real = "float" if X.itemsize == 4 else "double"
    return f"#include <math.h>\nconst {real} rows[][{X.shape[1]}] {attribute} = {{{rows}}};\n"


def sized_rule(line):
    """The rule of a line of the manual's table, and float32 rows for it."""
    name, with_outliers, _ = line.partition(", with outliers")
    X, y = draw(random_model(4, 16), 1000)
    model = fb.fit(X, y, **FITS[name])
    loss = fb.Loss.zero_one(model.classes, 0.2)
    rule = fb.Rule(model, loss, outlier_level=0.01 if with_outliers else None)
    return rule, X[:50].astype("float32")


def stated_sizes(line):
    """The manual's bytes of flash and of stack, for each board."""
    manual = (ROOT / "docs/guides/deployment.md").read_text()
    cells = re.search(rf"^\| {line} \|(.*)\|$", manual, re.M)[1].replace(",", "").split("|")
    sizes = tuple(map(int, cells))
    return {"cortex_m4": sizes[:2], "avr": sizes[2:]}
