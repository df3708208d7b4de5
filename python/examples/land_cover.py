"""Classify a band-first image on disk, without a copy: python land_cover.py FOLDER.

The scene is made up. It has a border of nodata, a dead stripe in one band, and a bright patch that
is like no class.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

import fastbayes as fb

COVERS = np.array(["field", "forest", "water"])
SPECTRA = np.array([[900, 1200, 1300, 2400], [450, 750, 550, 2900], [700, 600, 400, 300]])
COLOURS = ["#e3c565", "#2f7d45", "#3f7fc1", "#e0338c", "#ffffff"]
NODATA = 0


def write_scene(path: Path) -> NDArray[np.intp]:
    """Writes the scene as a band-first array, and returns each pixel's true cover."""
    down, across = np.mgrid[:300, :420]
    cover = (np.sin(across / 45) + np.cos(down / 35 + across / 90) > 0.2).astype(np.intp)
    cover[np.abs(down - 150 - 60 * np.sin(across / 70)) < 14] = 2
    pixels = np.random.default_rng(0).normal(SPECTRA[cover], 140).clip(1)
    pixels[np.hypot(down - 70, across - 300) < 22] += 2500
    pixels[230:240, :, 2] = NODATA
    pixels[(across < 60 - down / 5) | (across > 420 - down / 5)] = NODATA
    np.save(path, np.ascontiguousarray(np.moveaxis(pixels, -1, 0), np.uint16))
    return cover


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cover = write_scene(Path(scratch) / "scene.npy")
        cube = np.moveaxis(np.load(Path(scratch) / "scene.npy", mmap_mode="r"), 0, -1)

        surveyed = np.s_[100:220:4, 80:340:4]
        model = fb.fit(cube[surveyed], COVERS[cover[surveyed]])
        rule = fb.Rule(model, outlier_level=1e-4, missing="marginalize", nodata=NODATA)
        indices = rule.decide_index(cube, out=np.empty(cube.shape[:2], np.uint8))
        colour_image = np.clip(cube[..., 2::-1] / 2000, 0, 1)

    for action, count in zip(rule.actions, np.bincount(indices.ravel()), strict=True):
        print(f"{action}: {count} pixels")
    decided = indices < len(COVERS)
    print(f"accuracy: {np.mean(indices[decided] == cover[decided]):.4f}")

    figure = Figure(figsize=(10, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    left.imshow(colour_image)
    right.imshow(indices, cmap=ListedColormap(COLOURS), interpolation="nearest")
    patches = [Patch(facecolor=colour, edgecolor="0.5") for colour in COLOURS]
    figure.legend(patches, rule.actions.tolist(), loc="outside right center")
    figure.savefig(folder / "land_cover.png", dpi=80)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
