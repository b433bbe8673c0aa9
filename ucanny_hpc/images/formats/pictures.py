"""PNG, JPEG and BMP.

Pillow's file classes are used directly because `Image.open` has a lower limit on pixels than ours.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.raster import Raster, check_size, from_picture, upright

ORIENTATION_TAG = 274
_lifting_limit = threading.Lock()


@contextmanager
def open_png(path: Path, frame: int | None) -> Iterator[Raster]:
    from imagecodecs import png_decode

    with PngImageFile(path) as picture:
        check_size(picture.size[::-1])
        if picture.n_frames > 1:
            raise InputError("it is an animated PNG. Export its frames as a TIFF stack.")
        picture.verify()
        # Pillow would cut 16-bit colour to 8 bits.
        pixels = png_decode(path.read_bytes())
        if "transparency" in picture.info and picture.mode != "P":
            pixels = pixels[..., :-1]  # one value is marked transparent, but is still a value
        yield _raster(picture, pixels)


@contextmanager
def open_jpeg(path: Path, frame: int | None) -> Iterator[Raster]:
    # Here even the file class applies Pillow's limit, which is one setting for the whole process.
    with _lifting_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            picture = JpegImageFile(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    with picture:
        yield _decode(picture)


@contextmanager
def open_bmp(path: Path, frame: int | None) -> Iterator[Raster]:
    with BmpImageFile(path) as picture:
        yield _decode(picture)


def _decode(picture: Image.Image) -> Raster:
    check_size(picture.size[::-1])
    is_direct = picture.mode in ("L", "RGB", "RGBA")
    return _raster(picture, np.asarray(picture if is_direct else picture.convert("RGB")))


def _raster(picture: Image.Image, pixels: np.ndarray) -> Raster:
    across, down = map(float, picture.info.get("dpi", (0, 0)))
    calibration = Calibration.from_resolution(down, across, "inch", f"{picture.format} resolution")
    exif = Image.Exif()
    exif.load(picture.info.get("exif", b""))
    return upright(from_picture(pixels, calibration), exif.get(ORIENTATION_TAG, 1))
