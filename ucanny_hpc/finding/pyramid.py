"""Shows the network an image at many scales. Each scale proposes objects."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.finding.basins import separate
from ucanny_hpc.finding.levels import Levels, normalised
from ucanny_hpc.finding.maps import STRIDE, Maps, predict
from ucanny_hpc.finding.overlaps import resampled
from ucanny_hpc.finding.silhouettes import Silhouettes, find_silhouettes

_COARSEST_SIDE = 44
_SMALL_IMAGE, _LARGE_IMAGE = 200, 560  # diagonals. A small image is always enlarged.
_ENLARGED_BELOW = (26, 14)  # typical diameters, in pixels, that each call for one finer scale
_TALLIES = (
    "area", "inside", "size", "core", "inner_contact", "level", "level_squared",
    "y", "x", "yy", "xx", "xy",
    "free_rim", "rim_inside", "beyond_inside", "rim_step", "rim_step_size", "rim_step_root",
    "rim_core", "shared_rim", "rim_contact", "frame",
)  # fmt: skip


@dataclass(frozen=True)
class Scale:
    """The proposals at one scale. Entry k of each tally is a sum over object k + 1."""

    zoom: float
    labels: np.ndarray
    inside: np.ndarray
    tallies: dict[str, np.ndarray]
    boxes: np.ndarray  # (object, 4): top, left, bottom and right, the last two exclusive

    @property
    def diameters(self) -> np.ndarray:
        """In the pixels of the image as it was given."""
        return 2 * np.sqrt(self.tallies["area"] / np.pi) / self.zoom

    @property
    def places(self) -> np.ndarray:
        """(2, object): the centroids, as fractions of the height and the width."""
        centroids = np.array([self.tallies["y"], self.tallies["x"]]) / self.tallies["area"]
        return (centroids + 0.5) / np.c_[list(self.labels.shape)]

    def labels_at(self, places: np.ndarray) -> np.ndarray:
        return self.labels[tuple((places * np.c_[list(self.labels.shape)]).astype(int))]

    @property
    def sharpness(self) -> np.ndarray:
        """Near 1 where the network is sure of an object, and near 0 where it wavers."""
        return np.clip(2 * self.tallies["inside"] / self.tallies["area"] - 1, 0, 1) ** 4


@dataclass(frozen=True)
class Proposals:
    scales: list[Scale]  # half an octave apart, the finest first, and last the silhouettes
    silhouettes: Silhouettes

    @property
    def count(self) -> int:
        return sum(len(scale.boxes) for scale in self.scales)


def propose(image: np.ndarray, levels: Levels | None = None) -> Proposals:
    """Part of an image is given the `levels` of the whole, or its noise would be stretched."""
    image, stretch = normalised(image, levels), levels is None
    picture = Image.fromarray(image)
    halvings = math.log2(math.sqrt(image.size) / _COARSEST_SIDE)
    pictures, scales = [picture, picture], []
    for step in range(max(int(2 * halvings), 0) + 1):
        pictures = [pictures[1], _resized(pictures[0], image.shape, 2 ** (-step / 2))]
        scale, maps = _look(pictures[1], image.size, step, stretch)
        scales.append(scale)
        if step == 0:
            own_maps = Maps(*(resampled(one, image.shape) for one in maps))
    for step, zoom in enumerate(_enlargements(image.shape, _typical(scales)), 1):
        scales.insert(0, _look(_resized(picture, image.shape, zoom), image.size, -step, stretch)[0])
    del picture
    silhouettes = find_silhouettes(image)
    last = _describe(silhouettes.labels, image, own_maps, zoom=1)
    return Proposals(
        [*scales, replace(last, inside=np.uint8(255) * (last.labels > 0))], silhouettes
    )


def _enlargements(shape: tuple[int, ...], typical_diameter: float) -> list[float]:
    steps = sum(typical_diameter < diameter for diameter in _ENLARGED_BELOW)
    if (diagonal := math.hypot(*shape)) < _SMALL_IMAGE:
        steps = 2 + int(max(2 * math.log2(_SMALL_IMAGE / 4 / diagonal), 0))
    elif steps == 2 and diagonal > _LARGE_IMAGE:
        return [2**0.75]  # in place of two, which would take twice as long
    return [2 ** (step / 2) for step in range(1, steps + 1)]


def _typical(scales: list[Scale]) -> float:
    """Return the median diameter of what the two finest scales are sure of."""
    diameters = np.concatenate([scale.diameters for scale in scales[:2]])
    weights = np.concatenate([scale.sharpness for scale in scales[:2]])
    if not weights.any():
        return math.inf
    return float(np.quantile(diameters, 0.5, weights=weights, method="inverted_cdf"))


def _resized(picture: Image.Image, shape: tuple[int, ...], zoom: float) -> Image.Image:
    height, width = (STRIDE * max(round(side * zoom / STRIDE), 1) for side in shape)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def _look(picture: Image.Image, pixels: int, step: int, stretch: bool) -> tuple[Scale, Maps]:
    # Each scale is seen in another mirror, so that its errors are less like its neighbours'.
    mirror = np.s_[:: -1 if step & 1 else 1, :: -1 if step & 2 else 1]
    image = normalised(np.asarray(picture), None if stretch else (0, 1))
    maps = Maps(*(np.ascontiguousarray(one[mirror]) for one in predict(image[mirror])))
    return _describe(separate(maps), image, maps, math.sqrt(image.size / pixels)), maps


def _describe(labels: np.ndarray, image: np.ndarray, maps: Maps, zoom: float) -> Scale:
    count = labels.max()
    sums = np.zeros((count, len(_TALLIES)))
    boxes = np.tile(np.array([*labels.shape, 0, 0], np.int64), (count, 1))
    _tally(labels, image, *maps, sums, boxes)
    tallies = dict(zip(_TALLIES, sums.T, strict=True))
    return Scale(zoom, labels, maps.inside, tallies, boxes)


@entry
def _tally(
    labels: np.ndarray,
    image: np.ndarray,
    inside: np.ndarray,
    core: np.ndarray,
    contact: np.ndarray,
    size: np.ndarray,
    sums: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Add up `_TALLIES` in their order. Those of the rim look two pixels to either side of it."""
    height, width = labels.shape
    chance = 1 / 255
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if not label:
                continue
            own, box, level = sums[label - 1], boxes[label - 1], image[y, x] * 1.0
            box[0], box[1] = min(box[0], y), min(box[1], x)
            box[2], box[3] = max(box[2], y + 1), max(box[3], x + 1)
            body = (
                1.0, inside[y, x] * chance, size[y, x] * 1.0, core[y, x] * chance,
                contact[y, x] * chance * core[y, x] * chance, level, level * level,
                float(y), float(x), float(y * y), float(x * x), float(x * y),
            )  # fmt: skip
            for column in range(len(body)):
                own[column] += body[column]
            for down, right in ((-1, 0), (0, -1), (0, 1), (1, 0)):
                if not (0 <= y + down < height and 0 <= x + right < width):
                    own[-1] += 1
                    continue
                other = labels[y + down, x + right]
                if other == label:
                    continue
                if other:
                    own[-3] += 1
                    own[-2] += contact[y, x] * chance
                    continue
                inner = min(max(y - down, 0), height - 1), min(max(x - right, 0), width - 1)
                outer = min(max(y + 2 * down, 0), height - 1), min(max(x + 2 * right, 0), width - 1)
                step = (image[inner] - image[outer]) * 1.0
                rim = (
                    1.0, inside[inner] * chance, inside[outer] * chance, step, abs(step),
                    math.sqrt(abs(step)), core[y, x] * chance,
                )  # fmt: skip
                for column in range(len(rim)):
                    own[len(body) + column] += rim[column]
