"""Every public object explains itself, and its examples hold."""

import doctest
import importlib
import inspect
import re

import matplotlib.pyplot as plt
import pytest

MODULES = ["", ".dask", ".export", ".plot", ".sklearn", ".xarray"]


def public_objects():
    for module in (importlib.import_module(f"fastbayes{name}") for name in MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", (value := getattr(module, name))
            for owner in getattr(value, "__mro__", ()):
                for member, held in vars(owner).items():
                    if not owner.__module__.startswith("fastbayes") or "__" in member.strip("_"):
                        continue
                    held = getattr(held, "__func__", getattr(held, "fn", held))
                    is_ours = isinstance(held, property) or inspect.isfunction(held)
                    if is_ours and (member == "__call__" or not member.startswith("_")):
                        yield f"{module.__name__}.{name}.{member}", held


OBJECTS = dict(public_objects())
CALLS = {name: value for name, value in OBJECTS.items() if inspect.isfunction(value)}


def test_everything_has_a_docstring():
    assert len(OBJECTS) > 120
    assert [name for name, value in OBJECTS.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", CALLS)
def test_a_call_documents_its_parameters_and_result(name):
    text, signature = inspect.getdoc(CALLS[name]), inspect.signature(CALLS[name])
    section = re.search(r"^Parameters\n-+\n(.*?)\n\n", text, re.S | re.M)
    listed = re.findall(r"^\**([\w, ]+?)(?: :|$)", section[1], re.M) if section else []
    documented = ", ".join(each for each in listed if not each.startswith(" "))
    assert documented == ", ".join(
        each for each in signature.parameters if each not in ("self", "cls")
    )
    assert ("\nReturns\n" in text) == (signature.return_annotation != "None")
    assert "\nExamples\n" in text


@pytest.mark.parametrize(
    "name", [name for name in OBJECTS if ">>>" in (OBJECTS[name].__doc__ or "")]
)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    test = doctest.DocTestParser().get_doctest(OBJECTS[name].__doc__, {}, name, None, 0)
    failed, _ = doctest.DocTestRunner().run(test)
    plt.close("all")
    assert not failed
