"""One build and install of the library, and saved rules, which all these tests share."""

import numpy as np
import pytest
from building import CONSUMER, EIGEN, ROOT, UNOPTIMISED, build, install_and_move

import fastbayes as fb
from oracle import STRUCTURES
from samples import draw, random_model


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """Rule files from Python, each with rows as text and Python's decisions."""
    folder, made = tmp_path_factory.mktemp("rules"), []
    for index, structure in enumerate(STRUCTURES):
        truth = random_model(5, 33, *structure, spread=4)
        X, y = draw(truth, 2100)
        model = fb.fit(
            X,
            np.array(["é", "b", "中", "d", "e"])[y],
            covariance_type=structure[0],
            shared=structure[1],
            components=1 + index // 2 % 2,
        ).with_calibration(2 if index in (1, 2) else 1)
        X[5, 3], X[6], X[7, 0] = np.nan, -99, 1e200
        loss = fb.Loss.zero_one(model.classes, 0.3) if index % 3 else None
        level = 0.05 if index % 3 == 1 else None
        rule = fb.Rule(
            model, loss, outlier_level=level, missing="marginalize", nodata=-99 if level else None
        )
        fb.save(rule, path := folder / f"{index}.fastbayes")
        made.append((path, " ".join(map(repr, X.ravel().tolist())), rule.decide(X).tolist()))
    return made


@pytest.fixture(scope="session")
def static_library(tmp_path_factory):
    """GCC, static, with OpenMP."""
    flags = "-Wall -Wextra -Wshadow -Werror"
    return build(
        ROOT,
        tmp_path_factory.mktemp("static"),
        CMAKE_CXX_COMPILER="g++",
        CMAKE_CXX_FLAGS=flags,
        **UNOPTIMISED,
    )


@pytest.fixture(scope="session")
def prefix(static_library, tmp_path_factory):
    return install_and_move(static_library, tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def installed(prefix):
    return build(
        CONSUMER,
        prefix.parent / "app",
        "one_row",
        "own_eigen",
        HOW="find_package",
        CMAKE_PREFIX_PATH=prefix,
        EIGEN_HEADERS=EIGEN,
    )
