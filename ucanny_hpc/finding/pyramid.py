"""Shows the network an image at many scales. Each scale proposes objects."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.finding.basins import separate
from ucanny_hpc.finding.levels import normalised
from ucanny_hpc.finding.maps import STRIDE, Maps, predict

_COARSEST_SIDE = 44
_SMALL_IMAGE = 200  # an image with a shorter diagonal is enlarged, whatever it holds
_ENLARGED_BELOW = (26, 14)  # typical diameters, in pixels, that each call for one finer scale
_TALLIES = (
    "area", "inside", "size", "core", "inner_contact", "level", "level_squared",
    "y", "x", "yy", "xx", "xy",
    "free_rim", "rim_inside", "beyond_inside", "rim_step", "rim_step_size", "rim_core",
    "shared_rim", "rim_contact", "frame",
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
    def sharpness(self) -> np.ndarray:
        """Near 1 where the network is sure of an object, and near 0 where it wavers."""
        return np.clip(2 * self.tallies["inside"] / self.tallies["area"] - 1, 0, 1) ** 4


def propose(image: np.ndarray) -> list[Scale]:
    """Return scales half an octave apart, the finest first."""
    picture = Image.fromarray(normalised(image))
    halvings = math.log2(math.sqrt(image.size) / _COARSEST_SIDE)
    pictures = [picture, picture]
    scales = []
    for step in range(max(int(2 * halvings), 0) + 1):
        pictures.append(_resized(pictures[-2], image.shape, 2 ** (-step / 2)))
        scales.append(_look(pictures[-1], image.size, step))
    finer = sum(_typical(scales) < diameter for diameter in _ENLARGED_BELOW)
    if (diagonal := math.hypot(*image.shape)) < _SMALL_IMAGE:
        finer = 2 + int(max(2 * math.log2(_SMALL_IMAGE / 4 / diagonal), 0))
    for step in range(1, finer + 1):
        scales.insert(0, _look(_resized(picture, image.shape, 2 ** (step / 2)), image.size, -step))
    return scales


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


def _look(picture: Image.Image, pixels: int, step: int) -> Scale:
    # Each scale is seen in another mirror, so that its errors are less like its neighbours'.
    mirror = np.s_[:: -1 if step & 1 else 1, :: -1 if step & 2 else 1]
    image = normalised(np.asarray(picture))
    maps = Maps(*(np.ascontiguousarray(one[mirror]) for one in predict(image[mirror])))
    labels = separate(maps)
    count = labels.max()
    sums = np.zeros((count, len(_TALLIES)))
    boxes = np.tile(np.array([*labels.shape, 0, 0], np.int64), (count, 1))
    _tally(labels, image, *maps, sums, boxes)
    tallies = dict(zip(_TALLIES, sums.T, strict=True))
    return Scale(math.sqrt(labels.size / pixels), labels, maps.inside, tallies, boxes)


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
                    core[y, x] * chance,
                )  # fmt: skip
                for column in range(len(rim)):
                    own[len(body) + column] += rim[column]
