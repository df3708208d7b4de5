"""The public headers, and the code in the manual, as a compiler sees them."""

import pytest
from building import EIGEN, ROOT, blocks, run


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_public_header_compiles_alone(compiler):
    include = ROOT / "cpp" / "include"
    warnings = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Wshadow",
        "-Wconversion",
        "-Wsign-conversion",
        "-Wold-style-cast",
        "-Werror",
    ]
    headers = sorted(include.glob("fastbayes/*.hpp"))
    assert headers
    for header in headers:
        eigen = ["-isystem", EIGEN] * (header.name == "eigen.hpp")
        source = f"#include <fastbayes/{header.name}>\n"
        run(
            compiler,
            "-std=c++17",
            "-fsyntax-only",
            *warnings,
            "-I",
            include,
            *eigen,
            "-x",
            "c++",
            "-",
            stdin=source,
        )


@pytest.mark.parametrize("compiler", [["g++"], ["clang++", "-stdlib=libc++"]], ids=" ".join)
def test_a_vector_of_booleans_makes_labels(compiler):
    source = """
        #include <fastbayes/label.hpp>
        fastbayes::LabelColumn labels = std::vector<bool>{true, false};
    """
    include = ROOT / "cpp" / "include"
    run(*compiler, "-std=c++17", "-fsyntax-only", "-I", include, "-x", "c++", "-", stdin=source)


def test_the_manuals_code_compiles(tmp_path):
    code = blocks(ROOT / "docs/embedding.md", "cpp")
    assert code
    run(
        "g++",
        "-std=c++17",
        "-fsyntax-only",
        "-I",
        ROOT / "cpp" / "include",
        "-isystem",
        EIGEN,
        "-x",
        "c++",
        "-",
        stdin="\n".join(code),
    )
