"""Seeded models and rows."""

import numpy as np

import fastbayes as fb
from oracle import covariances_of


def random_model(n_classes, d, kind="full", shared=False, seed=0, spread=2.0, **options):
    """Well conditioned, with overlapping classes."""
    rng = np.random.default_rng(seed)
    count = 1 if shared else n_classes
    if kind == "full":
        factors = rng.normal(size=(count, d, 2 * d + 2))
        covariances = factors @ factors.transpose(0, 2, 1) / (4 * d + 4) + 0.5 * np.eye(d)
    else:
        covariances = rng.uniform(0.6, 1.6, (count, d) if kind == "diag" else count)
    options.setdefault("priors", rng.dirichlet(np.full(n_classes, 8.0)))
    means = 1 + rng.normal(size=(n_classes, d)) * spread / np.sqrt(d)
    return fb.Model(
        means,
        covariances[0] if shared else covariances,
        covariance_type=kind,
        shared=shared,
        **options,
    )


def draw(model, n, seed=1):
    """Rows from the model, and their class indices."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(model.classes), n, p=model.priors)
    X = rng.normal(size=(n, model.n_features))
    for k, covariance in enumerate(covariances_of(model)):
        X[y == k] = X[y == k] @ np.linalg.cholesky(covariance).T + model.means[k]
    return X, y


def dataset(n=300, classes=3, d=4, seed=0):
    return draw(random_model(classes, d, seed=seed, priors="uniform"), n, seed + 1)


def _unaligned(X):
    shifted = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[...] = X
    return shifted


def _read_only(X):
    copy = X.copy()
    copy.flags.writeable = False
    return copy


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": _unaligned,
    "read-only": _read_only,
    "byte order spelled out": lambda X: X.view(X.dtype.newbyteorder().newbyteorder()),
}


def random_mixture(d, kind="full", shared=False, **options):
    """Three classes of 3, 1 and 3 components, which are not in order."""
    parts = random_model(7, d, kind, shared, **options)
    return parts.grouped({"c": [5, 0, 3], "a": [2], "b": [1, 6, 4]})


def clusters(n, d=2, seed=0):
    """Two classes, each of two clusters, that no pair of Gaussians tells well apart."""
    rng = np.random.default_rng(seed)
    cluster = rng.integers(4, size=n)
    X = rng.normal(size=(n, d))
    X[:, 0] += 5 * cluster
    return X, np.array(["even", "odd"])[cluster % 2]


def raw_table(rows=1500, classes=2, seed=0):
    """A frame with a column of each kind that an encoding tells apart, and its labels."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    jobs = np.array(["clerk", "cook", "driver", "nurse", "smith", "tailor", "élève"], object)
    job = jobs[np.where(rng.random(rows) < 0.5, 2 * y % 7, rng.integers(7, size=rows))]
    job[rng.random(rows) < 0.05] = None
    frame = {
        "amount": np.exp(rng.normal(0.6 * y + 5)),
        # Its spread tells the class, and its mean does not.
        "age": 40 + rng.normal(0, 4 + 6 * (y % 2)),
        "income": np.where(rng.random(rows) < 0.05 + 0.2 * (y == 1), np.nan, rng.normal(y, 2)),
        "debt": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
        "job": job,
        "home": np.where(rng.random(rows) < 0.3 + 0.3 * (y > 0), "rent", "own"),
        "phone": rng.random(rows) < 0.4 + 0.2 * (y > 0),
        "region": np.array([-7, 10, 20, 30, 500])[(y + rng.integers(3, size=rows) ** 2) % 5],
    }
    return pd.DataFrame(frame), np.array(["bad", "good", "new", "old"])[y]


def as_numbers(frame, model):
    """As an array holds a raw table: a text level is its place."""
    columns = []
    for name, cells in frame.items():
        levels = model.levels.get(name, [0])
        if isinstance(levels[0], str):
            place = {level: place for place, level in enumerate(levels)}
            cells = [place.get(cell, -1) if isinstance(cell, str) else np.nan for cell in cells]
        columns.append(np.array(cells, float))
    return np.column_stack(columns)
