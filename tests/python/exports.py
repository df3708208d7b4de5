"""Compiling and running what fastbayes exports."""

import ctypes
import subprocess

import numpy as np
import onnx
import onnxruntime

from fastbayes.export import to_c

STRICT = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wdouble-promotion -Werror"


def compiled(folder, headers, code, *flags):
    for name, header in headers.items():
        (folder / f"{name}.h").write_text(header, "ascii")
    (folder / "all.c").write_text("".join(f'#include "{name}.h"\n' for name in headers) + code)
    command = ["cc", *STRICT.split(), "-O1", "-shared", "-fPIC", "all.c", "-lm", "-o", "all.so"]
    subprocess.run([*command, *flags], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "all.so"))


def run(model, X):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: X})


def run_header(rule, X, folder, *flags):
    real = "float" if X.dtype == np.float32 else "double"
    code = f"int both(const {real} *x, {real} *p) {{ r_posteriors(x, p); return r_decide(x); }}\n"
    both = compiled(folder, {"r": to_c(rule, "r", X.dtype)}, code, *flags).both
    posteriors = np.empty((len(X), len(rule.model.classes)), X.dtype)
    index = [both(x.ctypes, out.ctypes) for x, out in zip(X, posteriors, strict=True)]
    return np.array(index), posteriors
