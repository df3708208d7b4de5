"""Compares models on real sentence embeddings, from 2 to 100 training rows for each class.

It runs by itself, on Debian. "Few-shot embeddings" in docs/benchmarks.md says what it needs.
"""

import argparse
import io
import re
import subprocess
import warnings
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import fastbayes as fb
from page import write_page
from tables import print_table
from workloads import Array

ENCODER = "Xenova/all-MiniLM-L6-v2"
SECTIONS = "admin devel editors fonts games gnome graphics mail math net science sound text utils"
SECTIONS += " web x11"
TOPICS = "art computers definitions drugs education law linux men-women people perl politics"
TOPICS += " science songs-poems startrek work zippy"
# These count the rows of one class. Those that neither train nor calibrate are the test rows.
ROWS, SHOTS, CALIBRATION_ROWS = 200, [2, 5, 10, 20, 50, 100], 5
DRAWS = 5
SPHERICAL = {"covariance_type": "spherical", "shared": True}
IDENTITY = {"shrinkage_target": "identity"}
OPTIONS = {
    "Shared spherical (Euclidean centroids)": SPHERICAL,
    "Shared diagonal": {"covariance_type": "diag", "shared": True},
    "Shared full, shrinkage 0.1": {"shared": True, "shrinkage": 0.1, **IDENTITY},
    'Shared full, shrinkage "auto"': {"shared": True, "shrinkage": "auto", **IDENTITY},
    "Shared full, shrinkage 0.9": {"shared": True, "shrinkage": 0.9, **IDENTITY},
    "Full for each class, pooling 0.5, shrinkage 0.9": {
        "pooling": 0.5,
        "shrinkage": 0.9,
        **IDENTITY,
    },
}


def _package_descriptions() -> list[list[str]]:
    """Takes one package of each source, since the others' descriptions are nearly copies."""
    by_source = {}
    for entry in subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n"):
        if fields := dict(re.findall(r"^(\w+): (.*)", entry, re.M)):
            by_source.setdefault(fields.get("Source", fields["Package"]).split()[0], fields)
    return [
        [fields["Description"] for fields in by_source.values() if fields["Section"] == section]
        for section in SECTIONS.split()
    ]


def _fortunes(folder: Path) -> list[list[str]]:
    files = [(folder / topic).read_text("utf-8") for topic in TOPICS.split()]
    return [
        [" ".join(text.split()) for text in file.split("\n%\n") if text.strip()] for file in files
    ]


def _embed(classes: list[list[str]]) -> Array:
    """Returns unit vectors for a sample of each class's texts, as (classes, ROWS, features)."""
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"), options)

    def mean_of_tokens(text: str) -> Array:
        tokens = tokenizer.encode(text)
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0][0].mean(axis=0)

    rng = np.random.default_rng(0)
    samples = [rng.choice(sorted(set(texts)), ROWS, replace=False).tolist() for texts in classes]
    vectors = np.array([list(map(mean_of_tokens, sample)) for sample in samples])
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _labelled(vectors: Array) -> tuple[Array, Array]:
    classes, rows, features = vectors.shape
    return vectors.reshape(-1, features).astype(float), np.repeat(np.arange(classes), rows)


def _models(train: tuple[Array, Array], held_out: tuple[Array, Array]) -> dict[str, fb.Model]:
    plain = {name: fb.fit(*train, **options) for name, options in OPTIONS.items()}
    spherical = fb.fit(*train, **SPHERICAL)
    # Among means of one length, the nearest is the one with the greatest cosine.
    unit_means = spherical.means / np.linalg.norm(spherical.means, axis=1, keepdims=True)
    plain = {"Cosine centroids": spherical.with_means(unit_means), **plain}
    return {
        **{
            name: model.with_calibration(model.calibrated(*held_out).temperature)
            for name, model in plain.items()
        },
        "Shared full, shrinkage 0.1, uncalibrated": plain["Shared full, shrinkage 0.1"],
        "Shared spherical, uncalibrated": spherical,
        "Shared spherical, with biases too": spherical.calibrated(*held_out),
        "`tune`, held to shared spherical": fb.tune(*train, **SPHERICAL, components=1).model,
        "`tune(components=1)`": fb.tune(*train, components=1).model,
    }


def _compare(title: str, vectors: Array) -> None:
    measures = defaultdict(lambda: np.zeros((len(SHOTS), 2)))
    for draw in range(DRAWS):
        shuffled = np.random.default_rng(draw).permutation(vectors, axis=1)
        pool, held_out, test = np.split(shuffled, [SHOTS[-1], SHOTS[-1] + CALIBRATION_ROWS], axis=1)
        X, y = _labelled(test)
        for column, shots in enumerate(SHOTS):
            for name, model in _models(_labelled(pool[:, :shots]), _labelled(held_out)).items():
                error = np.mean(model.predict(X) != y)
                log_loss = -model.predict_log_proba(X)[np.arange(len(y)), y].mean()
                measures[name][column] += np.array([error, log_loss]) / DRAWS
    rows = [
        [name, *(f"{100 * error:.1f} / {log_loss:.2f}" for error, log_loss in means)]
        for name, means in measures.items()
    ]
    header = ["Training rows for each class", *map(str, SHOTS)]
    print_table(f"{title}: error in % / log-loss", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder in which to keep the embeddings")
    parser.add_argument("--fortunes", type=Path, default="/usr/share/games/fortunes")
    parser.add_argument("--page", action="store_true", help="also rewrite docs/benchmarks.md")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", fb.FitWarning)
    sets = {
        "Package descriptions": _package_descriptions,
        "Fortunes": lambda: _fortunes(options.fortunes),
    }
    with redirect_stdout(io.StringIO()) as tables:
        for title, read_texts in sets.items():
            path = options.cache / f"{title}.npy"
            if not path.exists():
                np.save(path, _embed(read_texts()))
            _compare(title, np.load(path))
    print(tables.getvalue())
    if options.page:
        write_page({"embeddings": tables.getvalue()})


if __name__ == "__main__":
    main()
