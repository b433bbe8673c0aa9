"""Batches of crops, from the public images and from drawn scenes, with what to predict."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from training import clutter
from training.scenes import draw_scene
from training.shapes import log_uniform, pick
from training.splits import KINDS, image_paths, read_pair
from ucanny_hpc.finding.levels import normalised

SIDES = {64: 0.1, 128: 0.5, 192: 0.4}  # the small crops are whole images of a few large objects
SOURCES = {"particles": 0.3, "nuclei": 0.37, "drawn": 0.33}
BATCH_PIXELS = 180_000
USES = 5  # of each crop, in other orientations and grey levels
POOL_BATCHES = 60
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Source:
    """One public image, halved again and again so that a crop at any scale is cheap."""

    def __init__(self, path: Path) -> None:
        image, labels = read_pair(path)
        self.labels = labels.astype(np.uint16)
        self.octaves = [normalised(image)]
        for _ in range(4):
            size = tuple(length // 2 for length in self.octaves[-1].shape[::-1])
            self.octaves.append(cv2.resize(self.octaves[-1], size, interpolation=cv2.INTER_AREA))
        areas = np.bincount(labels.ravel())[1:]
        self.diameter = 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)
        self.is_light = np.median(image) > 100

    def crop(self, rng: Generator, side: int, zoom: float) -> tuple[np.ndarray, np.ndarray]:
        extent = np.array(self.labels.shape[::-1])
        spare = extent.min() * zoom / side
        angle = rng.uniform(0, 7) if spare > 1.4 and rng.random() < 0.6 else 0
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turn = turn * np.exp(rng.normal(0, 0.09, 2)) / zoom
        turn /= max((abs(turn).sum(axis=1) * side / extent).max(), 1)
        reach = abs(turn).sum(axis=1) * side / 2
        centre = np.clip(rng.random(2) * extent, reach, extent - reach)
        to_source = np.c_[turn, centre - turn @ np.full(2, (side - 1) / 2)]

        def warp(picture: np.ndarray, how: int) -> np.ndarray:
            matrix = to_source * (picture.shape[::-1] / extent)[:, None] - [0, 0, 0.5]
            flags, border = how | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            return cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=border)

        octave = int(np.clip(np.log2(1 / zoom) + 0.3, 0, 4))
        image = warp(self.octaves[octave], cv2.INTER_LINEAR)
        return image, warp(self.labels, cv2.INTER_NEAREST).astype(np.int32)


def targets(labels: np.ndarray) -> np.ndarray:
    """Return the maps to predict: inside, core, contact and size."""
    values = labels.astype(np.float32)
    inside = labels > 0
    highest = cv2.dilate(values, NEIGHBOURS)
    rim = highest != cv2.erode(values, NEIGHBOURS)
    depth = cv2.distanceTransform((inside & ~rim).view(np.uint8), cv2.DIST_L2, 5)
    depth = (np.minimum(depth, len(labels)) + 0.7) * inside
    radii = np.full(labels.max() + 1, 1, np.float32)
    np.maximum.at(radii, labels.ravel(), depth.ravel())
    radius = radii[labels]
    lowest = cv2.erode(np.where(inside, values, np.float32(1e6)), NEIGHBOURS)
    contact = cv2.dilate((highest > lowest).view(np.uint8), NEIGHBOURS)
    return np.stack([inside, depth / radius, contact, np.log2(radius)], dtype=np.float32)


class Batches:
    def __init__(self, data: Path, rng: Generator) -> None:
        self.rng = rng
        self.sources = {
            kind: [Source(path) for path in image_paths(data, kind, "train")] for kind in KINDS
        }
        # Stained images are few, so each is shown three times as often.
        self.sources["nuclei"] += 2 * [one for one in self.sources["nuclei"] if one.is_light]
        self.pools: dict[int, list[np.ndarray]] = {side: [] for side in SIDES}

    def public_crop(self, kind: str, side: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        while True:
            source = self.sources[kind][rng.integers(len(self.sources[kind]))]
            zoom = np.exp(rng.normal(np.log(27), 0.55)) / source.diameter
            # The pyramid shows the network every image at its own scale too, whatever that is.
            if rng.random() < 0.08:
                zoom = log_uniform(rng, 0.3, 1.1)
            shorter = min(source.labels.shape) * zoom
            fits = 0.8 * side < shorter < (150 if side == 64 else np.inf)
            if fits and zoom < 2.6 and source.diameter * zoom > 4:
                break
        image, labels = source.crop(rng, side, zoom)
        if rng.random() < 0.2:
            image = clutter.blurred(
                image, rng.uniform(0.4, 0.6 + min(source.diameter * zoom / 25, 1))
            )
        if rng.random() < 0.3:
            image += clutter.texture(rng, side, side * rng.uniform(0.3, 1.2)) * rng.uniform(0, 0.15)
        if rng.random() < 0.15:
            image += clutter.rough(rng, side, log_uniform(rng, 1, 12)) * rng.uniform(0, 0.06)
        if rng.random() < 0.3:
            image = clutter.add_noise(rng, image, log_uniform(rng, 0.01, 0.12))
        return (1 - image if rng.random() < 0.2 else image), labels

    def example(self, side: int) -> np.ndarray:
        """Return a new crop's image and targets, stacked."""
        kind = pick(self.rng, SOURCES)
        if kind == "drawn":
            image, labels = draw_scene(self.rng, side)
            image = normalised(image)
        else:
            image, labels = self.public_crop("particles" if side == 64 else kind, side)
        if self.rng.random() < (0.3 if kind == "drawn" else 0.12):
            clutter.add_lettering(self.rng, image, labels)
            if self.rng.random() < 0.6:
                image = clutter.blurred(image, self.rng.uniform(0.3, 0.7))
            image = normalised(image)
        return np.concatenate([image[None], targets(labels)])

    def varied(self, example: np.ndarray, out: np.ndarray) -> None:
        rng = self.rng
        example = example[:, :: rng.choice([1, -1]), :: rng.choice([1, -1])]
        out[:] = example.swapaxes(1, 2) if rng.random() < 0.5 else example
        if rng.random() < 0.5:
            out[0] = np.maximum(out[0], 0) ** np.float32(np.exp(rng.normal(0, 0.3)))
        gain = log_uniform(rng, 0.8, 1.2) if rng.random() < 0.7 else log_uniform(rng, 0.2, 1)
        out[0] = np.clip(out[0] * gain + (1 - gain) * rng.random() + rng.normal(0, 0.03), -1, 2)

    def __next__(self) -> np.ndarray:
        """Return (crop, image and targets, y, x)."""
        side = pick(self.rng, SIDES)
        count, pool = round(BATCH_PIXELS / side**2), self.pools[side]
        fresh = max(round(count / USES), count - len(pool))
        pool.extend(self.example(side) for _ in range(fresh))
        del pool[: -POOL_BATCHES * count]
        batch = np.empty((count, 5, side, side), np.float32)
        for out, index in zip(batch, self.rng.choice(len(pool), count, replace=False), strict=True):
            self.varied(pool[index], out)
        return batch
