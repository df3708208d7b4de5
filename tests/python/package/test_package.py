"""Imports, extras, progress bars and types."""

from importlib import resources

import numpy as np
import pytest

import fastbayes as fb
from samples import dataset


@pytest.mark.slow
def test_import_loads_numpy_and_nothing_else(run_python):
    code = """
        import sys, numpy
        before = set(sys.modules)
        import fastbayes as fb
        fb.Rule(fb.fit([[0], [1], [4], [6]], list("aabb"))).decide([[1], [2]])
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(loaded - set(sys.stdlib_module_names) - {"numpy"})
    """
    assert run_python(code) == "{'fastbayes'}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("absent", "use", "extra"),
    [
        ("sklearn", "import fastbayes.sklearn", "sklearn"),
        ("dask", "import fastbayes.dask", "dask"),
        ("xarray", "import fastbayes.xarray", "xarray"),
        ("onnx", "from fastbayes import export; export.to_onnx(fb.Model([[0]], [[[1]]]))", "onnx"),
        ("matplotlib", "import fastbayes.plot", "plot"),
        ("tqdm", "fb.fit([[0], [1]], [0, 0], progress=True)", "progress"),
        ("narwhals", "import polars; fb.fit(polars.DataFrame({'x': [0, 1]}), [0, 0])", "frames"),
    ],
)
def test_an_absent_extra_is_named(run_python, absent, use, extra):
    code = f"""
        import sys, fastbayes as fb
        sys.modules["{absent}"] = None
        try:
            {use}
        except ImportError as error:
            print(error)
    """
    assert f'pip install ".[{extra}]"' in run_python(code)


def test_progress_bars(capsys):
    X, y = dataset(3000)
    model = fb.fit(X, y, progress=True)
    assert "3.00k/3.00k" in capsys.readouterr().err
    fb.Rule(model).decide(np.tile(X, (100, 1)).astype(np.float16), progress=True)
    assert "300k/300k" in capsys.readouterr().err
    model.predict(X)
    assert capsys.readouterr().err == ""


def test_types_are_shipped():
    """The linters compare the stub with the module."""
    package = resources.files("fastbayes")
    assert package.joinpath("py.typed").is_file()
    assert package.joinpath("_core.pyi").is_file()
