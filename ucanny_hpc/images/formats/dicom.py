"""DICOM, classic and enhanced."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import encaps, pixels, uid

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.raster import COLOURS, Raster, check_size

# pydicom needs further packages for these, and imagecodecs reads them already.
_CODECS = {
    uid.JPEGExtended12Bit: "jpeg_decode",
    uid.JPEGLossless: "jpeg_decode",
    uid.JPEGLosslessSV1: "jpeg_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}
_CENTIMETRES = 3  # the code for an ultrasound region's unit


@contextmanager
def open_dicom(path: Path, frame: int | None) -> Iterator[Raster]:
    dataset = pydicom.dcmread(path, defer_size="1 MB")
    if "Rows" not in dataset:
        raise InputError("this DICOM file holds no image, or is cut short.")
    shape = (dataset.Rows, dataset.Columns)
    check_size(shape)
    frames = int(dataset.get("NumberOfFrames") or 1)
    has_palette = dataset.PhotometricInterpretation == "PALETTE COLOR"
    is_colour = has_palette or dataset.SamplesPerPixel == 3
    calibration = _calibration(dataset, frame or 0)

    @functools.lru_cache(maxsize=1)
    def decode(index: int) -> np.ndarray:
        if _calibration(dataset, index) != calibration:
            raise InputError(f"its {frames} frames differ in scale. Choose a frame.")
        stored = _stored_values(dataset, index, frames)
        if is_colour:
            return pixels.apply_color_lut(stored, dataset) if has_palette else stored
        rescale = _group(dataset, index, "PixelValueTransformationSequence")
        values = np.ma.masked_array(_rescaled(stored, rescale), _padding(stored, dataset))
        return values[..., np.newaxis]

    raster = Raster(shape, lambda f, c: decode(f)[..., c], frames, calibration=calibration)
    yield replace(raster, channels=COLOURS) if is_colour else raster


def _stored_values(dataset: Any, frame: int, frames: int) -> np.ndarray:
    codec = _CODECS.get(dataset.file_meta.TransferSyntaxUID)
    if codec is None:
        return pixels.pixel_array(dataset, index=frame)
    import imagecodecs

    encoded = encaps.get_frame(dataset.PixelData, frame, number_of_frames=frames)
    values = getattr(imagecodecs, codec)(encoded)
    if not dataset.PixelRepresentation:
        return values
    # JPEG knows no sign: shifting up and down again extends the top stored bit.
    spare_bits = 8 * values.itemsize - dataset.BitsStored
    return (values << spare_bits).view(f"i{values.itemsize}") >> spare_bits


def _group(dataset: Any, frame: int, name: str) -> Any:
    """Return where a frame's attributes are: in a functional group, or in the dataset itself."""
    own = dataset.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    groups = [*own, *dataset.get("SharedFunctionalGroupsSequence", [])]
    return next((group[name][0] for group in groups if group.get(name)), dataset)


def _rescaled(stored: np.ndarray, rescale: Any) -> np.ndarray:
    if rescale.get("ModalityLUTSequence"):
        return pixels.apply_modality_lut(stored, rescale)
    slope = float(rescale.get("RescaleSlope") or 1)
    intercept = float(rescale.get("RescaleIntercept") or 0)
    if (slope, intercept) == (1, 0):
        return stored
    values = stored.astype(np.float64) * slope + intercept
    is_whole = stored.itemsize <= 2 and slope == 1 and intercept.is_integer()
    return values.astype(np.int32) if is_whole and abs(intercept) < 2**30 else values


def _padding(stored: np.ndarray, dataset: Any) -> np.ndarray | bool:
    ends = [
        dataset.get(f"{kind}PixelPadding{end}")
        for kind in ("", "Float", "DoubleFloat")
        for end in ("Value", "RangeLimit")
    ]
    # The cast also mends files that write a signed value as unsigned.
    limits = np.array([end for end in ends if end is not None])
    limits = limits.astype(np.int16) if stored.dtype.kind == "i" else limits
    return bool(limits.size) and (stored >= limits.min()) & (stored <= limits.max())


def _calibration(dataset: Any, frame: int) -> Calibration:
    def spacing(sizes: Any, source: str, unit: str = "mm", divisor: float = 1) -> Calibration:
        row, column = ((abs(size) / divisor, unit) for size in np.broadcast_to(sizes, 2))
        return Calibration.declared(row, column, f"DICOM {source}")

    if sizes := _group(dataset, frame, "PixelMeasuresSequence").get("PixelSpacing"):
        return spacing(sizes, "PixelSpacing")
    if sizes := _group(dataset, frame, "FramePixelDataPropertiesSequence").get(
        "ImagerPixelSpacing"
    ):
        if factor := dataset.get("EstimatedRadiographicMagnificationFactor"):
            return spacing(sizes, "ImagerPixelSpacing over the magnification", divisor=factor)
        return spacing(sizes, "ImagerPixelSpacing (at the detector, so objects are magnified)")
    if sizes := dataset.get("NominalScannedPixelSpacing"):
        return spacing(sizes, "NominalScannedPixelSpacing")
    regions = {
        (region.PhysicalDeltaY, region.PhysicalDeltaX)
        for region in dataset.get("SequenceOfUltrasoundRegions", [])
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    }
    if len(regions) > 1:
        return Calibration(None, "the ultrasound regions differ in scale")
    return spacing(regions.pop(), "ultrasound region", "cm") if regions else Calibration()
