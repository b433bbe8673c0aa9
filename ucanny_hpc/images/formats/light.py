"""Light microscopes' own formats: Zeiss CZI, Nikon ND2 and Leica LIF."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ucanny_hpc.images.calibration import Calibration, Length
from ucanny_hpc.images.formats.extras import require
from ucanny_hpc.images.raster import COLOURS, Raster, from_axes, join

# The three libraries agree on these letters. S is the colours of a colour camera.
_AXES = {"Y": "y", "X": "x", "C": "channel", "S": "channel"}
_AXES |= {"T": "time", "Z": "depth", "P": "position", "M": "tile"}


@contextmanager
def open_czi(path: Path, frame: int | None) -> Iterator[Raster]:
    with require("pylibCZIrw.czi", "czi").open_czi(str(path)) as file:
        scenes = file.scenes_bounding_rectangle or {None: file.total_bounding_rectangle}
        metadata = ElementTree.fromstring(file.raw_metadata)
        yield join([_czi_scene(file, metadata, *scene) for scene in scenes.items()], frame)


@contextmanager
def open_nd2(path: Path, frame: int | None) -> Iterator[Raster]:
    with require("nd2", "nd2").ND2File(path) as file:
        channels = file.metadata.channels or []
        calibration = Calibration()
        # Without a calibration the library gives a size of 1.
        if channels and all(channels[0].volume.axesCalibrated[:2]):
            size = file.voxel_size()
            calibration = Calibration.declared((size.y, "um"), (size.x, "um"), "ND2 calibration")
        loops = [count for letter, count in file.sizes.items() if letter not in "CYXS"]

        def take(index: tuple[Any, ...]) -> np.ndarray:
            number = np.ravel_multi_index(index[: len(loops)], loops) if loops else 0
            pixels = file.read_frame(number)
            pixels = pixels[..., ::-1] if "S" in file.sizes else pixels  # blue comes first
            return pixels[index[len(loops) :]].copy()  # closing the file unmaps its pixels

        yield _raster(file.sizes, take, [c.channel.name for c in channels], calibration)


@contextmanager
def open_lif(path: Path, frame: int | None) -> Iterator[Raster]:
    import liffile

    with liffile.LifFile(path) as file:
        # Lifetime data are streams of photons, which the library does not decode.
        images = [i for i in file.images if not i.is_flim and {"Y", "X"} <= set(i.sizes)]
        yield join([_lif_image(image) for image in images], frame)


def _raster(
    sizes: Mapping[str, int], take: Any, names: Sequence[str], calibration: Calibration
) -> Raster:
    axes = [_AXES.get(letter, letter) for letter in sizes]
    names = COLOURS if "S" in sizes else names
    return from_axes(list(sizes.values()), axes, take, channels=names, calibration=calibration)


def _czi_scene(file: Any, metadata: Any, scene: int | None, bounds: Any) -> Raster:
    stacked = {k: stop for k, (_, stop) in file.total_bounding_box.items() if k not in "YX"}
    is_colour = all(kind.startswith("Bgr") for kind in file.pixel_types.values())
    sizes = stacked | {"Y": bounds.h, "X": bounds.w} | ({"S": 3} if is_colour else {})

    @functools.lru_cache(maxsize=1)
    def decode(position: tuple[int, ...]) -> np.ndarray:
        plane = dict(zip(stacked, position, strict=True))
        read = functools.partial(file.read, plane=plane, scene=scene)
        pixels = read(background_pixel=(0, 0, 0))
        if not pixels.all():  # where a mosaic has no tile, the background shows
            gaps = (pixels == 0) & (read(background_pixel=(1, 1, 1)) != 0)
            pixels = np.ma.masked_array(pixels, gaps)
        return pixels[..., ::-1] if is_colour else pixels.squeeze(-1)

    row, column = (
        (metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
        for axis in "YX"
    )
    channels = metadata.findall("Metadata/Information/Image/Dimensions/Channels/Channel")
    return _raster(
        sizes,
        lambda index: decode(index[: len(stacked)])[index[len(stacked) :]],
        [channel.get("Name", "") for channel in channels],
        Calibration.declared(row, column, "CZI scaling"),
    )


def _lif_image(image: Any) -> Raster:
    def spacing(identifier: int) -> Length:
        axis = image.xml_element.find(f"Data/Image//DimensionDescription[@DimID='{identifier}']")
        # The length runs from the first pixel's centre to the last's.
        steps = int(axis.get("NumberOfElements")) - 1
        return abs(float(axis.get("Length"))) / steps, axis.get("Unit")

    calibration = Calibration.declared(spacing(2), spacing(1), "LIF dimensions")
    # Copy on write, since the library puts colours in order where they lie.
    pixels = functools.cache(lambda: image.asarray(mode="c", out="memmap"))
    return _raster(image.sizes, lambda index: np.array(pixels()[index]), (), calibration)
