"""The order of the C++ floors, and what the object files export."""

import collections
import graphlib
import re

from building import (
    ROOT,
    run,
)

FLOORS = [
    "platform",
    "kernels",
    "support",
    "model",
    "estimation",
    "scoring",
    "training",
    "api",
    "file",
    "c",
]


def test_kernel_files_export_their_table_alone(static_library):
    objects = [path for path in static_library.rglob("kernels/*.o") if "dispatch" not in path.name]
    assert len(objects) == 3
    for path in objects:
        exported = run("nm", "-C", "--extern-only", "--defined-only", path).splitlines()
        assert [line.split()[-1] for line in exported] == [
            f"fastbayes::detail::{path.name.split('.')[0]}_kernels"
        ]


def assert_points_down(uses):
    """`uses` maps each source, as folder/name, to those that it uses."""
    assert len(uses) > 20
    upward = [
        (user, used)
        for user in uses
        for used in uses[user]
        if FLOORS.index(used.partition("/")[0]) > FLOORS.index(user.partition("/")[0])
    ]
    assert upward == []
    graphlib.TopologicalSorter({user: uses[user] - {user} for user in uses}).prepare()


def test_includes_point_down():
    uses = collections.defaultdict(set)
    for path in (ROOT / "cpp" / "src").rglob("*.?pp"):
        included = re.findall(r'#include "(?!fastbayes/)(.*)\.hpp"', path.read_text())
        uses[str(path.relative_to(ROOT / "cpp" / "src").with_suffix(""))].update(included)
    assert_points_down(uses)


def test_calls_point_down(static_library):
    symbols = {
        re.sub(r".*\.dir/src/|\.cpp\.o", "", str(path)): re.findall(r" (\w) (\S+)", run("nm", path))
        for path in static_library.rglob("*.cpp.o")
    }
    home = {name: file for file in symbols for kind, name in symbols[file] if kind in "TDRB"}
    assert_points_down(
        {
            file: {home[name] for kind, name in symbols[file] if kind == "U" and name in home}
            for file in symbols
        }
    )
