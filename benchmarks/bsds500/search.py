"""Counts for many settings on many images, computed over Dask and kept on disk."""

import itertools
from pathlib import Path

import numpy as np
from PIL import Image

import ucanny_hpc
from benchmarks.bsds500.scores import count, read_annotations


def grid(fixed, sigmas, highs, ratios):
    """Return the settings of `canny` at each point. A ratio is `low` over `high`."""
    return [
        fixed | {"sigma": sigma, "low": round(ratio * high, 6), "high": high}
        for sigma, ratio, high in itertools.product(sigmas, ratios, highs)
    ]


def count_image(picture, truth, points):
    with Image.open(picture) as file:
        image = np.asarray(file)
    annotations = read_annotations(truth)
    return np.array([count(ucanny_hpc.canny(image, **point), annotations) for point in points])


class Split:
    """The val or test images. What `saved` holds already is not computed again."""

    def __init__(self, data, name, client, saved):
        self._client, self._saved = client, Path(saved, name)
        self._pictures = sorted(Path(data, "images", name).resolve().glob("*.jpg"))
        truths = Path(data, "groundTruth", name).resolve()
        self._truths = [truths / f"{picture.stem}.mat" for picture in self._pictures]
        if not self._pictures or not all(truth.exists() for truth in self._truths):
            raise SystemExit(f"{data} must hold images/{name}/*.jpg and groundTruth/{name}/*.mat.")
        self._saved.mkdir(parents=True, exist_ok=True)

    def counts(self, points):
        """Return the four counts by image and setting."""
        missing = [point for point in points if not self._file(point).exists()]
        for start in range(0, len(missing), 16):
            some = missing[start : start + 16]
            tasks = self._client.map(count_image, self._pictures, self._truths, points=some)
            for point, counts in zip(some, np.stack(self._client.gather(tasks), 1), strict=True):
                np.save(self._file(point), counts)
        return np.stack([np.load(self._file(point)) for point in points], axis=1)

    def _file(self, point):
        name = ",".join(f"{key}={value}" for key, value in sorted(point.items()))
        return self._saved / f"{name},images={len(self._pictures)}.npy"
