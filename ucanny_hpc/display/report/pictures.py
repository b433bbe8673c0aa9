"""The report's pictures, as addresses that hold their own data."""

import base64
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from PIL import Image, ImageColor

from ucanny_hpc.results import shapes
from ucanny_hpc.results.samples import along

LONGEST_SIDE = 8192  # phones decode no more
MOST_LOSSLESS_PIXELS = 8_000_000  # of all a page's pictures together
THUMBNAIL_SIDE = 256
# Told apart in colour blindness too, and seen on any grey.
STATE_COLOURS = {"good": "#ffe14d", "flagged": "#ff5ad2", "cut": "#3ec7e0", "rejected": "#ff3b30"}


def _address(image: Image.Image, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return _inline(file, kind)


def _inline(file: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _identity(data: xr.Dataset) -> tuple:
    return data.attrs["image_hash"], shapes.extent(data)


class Pictures:
    """The images of a page, each held once however many cases show it."""

    def __init__(self, cases: Iterable[xr.Dataset]) -> None:
        pixels = {_identity(data): data.sizes["y"] * data.sizes["x"] for data in cases}
        self._lossless = sum(pixels.values()) <= MOST_LOSSLESS_PIXELS
        self._numbers: dict[tuple, int] = {}
        self.addresses: list[str] = []

    @property
    def size(self) -> int:
        return sum(map(len, self.addresses))

    def add(self, data: xr.Dataset) -> int:
        if (key := _identity(data)) not in self._numbers:
            image = Image.fromarray(shapes.backdrop(data, LONGEST_SIDE))
            self._numbers[key] = len(self.addresses)
            self.addresses.append(
                _address(image, "png") if self._lossless else _address(image, "jpeg", quality=92)
            )
        return self._numbers[key]

    def caveat(self, data: xr.Dataset) -> str:
        """How the picture falls short of the image that was measured."""
        if max(data.sizes["y"], data.sizes["x"]) > LONGEST_SIDE:
            return f"The picture is thinned to {LONGEST_SIDE:,} pixels; the outlines are not."
        return "" if self._lossless else "The picture has every pixel, but is compressed as JPEG."


def thumbnail(data: xr.Dataset, states: np.ndarray) -> str:
    """A small picture, with each layer's border in the colour of its state."""
    small = Image.fromarray(shapes.backdrop(data, THUMBNAIL_SIDE)).convert("RGB")
    labels = along(shapes.thinned(data, THUMBNAIL_SIDE), "reference", "y", "x").astype(np.int32)
    pixels, borders = np.array(small), shapes.borders(labels)
    layers = along(data, "layer", "layer")
    for state, colour in STATE_COLOURS.items():
        pixels[borders & np.isin(labels, layers[states == state])] = ImageColor.getrgb(colour)
    return _address(Image.fromarray(pixels), "jpeg", quality=88, subsampling=0)


def figure_picture(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=200)
    return _inline(file, "png")
