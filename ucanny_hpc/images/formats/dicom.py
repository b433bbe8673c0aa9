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
from ucanny_hpc.images.formats.databars import find_ultrasound_overlay
from ucanny_hpc.images.raster import COLOURS, Raster, check_size, masked

# pydicom needs further packages for these, and imagecodecs reads them already.
_CODECS = {
    uid.JPEGExtended12Bit: "jpeg_decode",
    uid.JPEGLossless: "jpeg_decode",
    uid.JPEGLosslessSV1: "jpeg_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
}
# A file without a preamble may not name its syntax. The keys are (implicit, little-endian).
_BARE_SYNTAXES: dict[Any, uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
_CENTIMETRES = 3  # the code for an ultrasound region's unit


@contextmanager
def open_dicom(path: Path, frame: int | None) -> Iterator[Raster]:
    dataset = pydicom.dcmread(path, defer_size="1 MB", force=True)
    if "Rows" not in dataset:
        raise InputError("this DICOM file holds no image, or is cut short.")
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = _BARE_SYNTAXES[dataset.original_encoding]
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
            return _through_palette(stored, dataset) if has_palette else stored
        rescale = _group(dataset, index, "PixelValueTransformationSequence")
        values = np.ma.masked_array(_rescaled(stored, rescale), _padding(stored, dataset))
        return values[..., np.newaxis]

    raster = Raster(shape, lambda f, c: decode(f)[..., c], frames, calibration=calibration)
    if regions := _ultrasound_regions(dataset):
        raster = masked(raster, lambda _: _outside(regions, shape))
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


def _through_palette(stored: np.ndarray, dataset: Any) -> np.ndarray:
    colours = pixels.apply_color_lut(stored, dataset)
    if dataset.get("Modality") != "US":
        return colours
    entries = np.arange(2**dataset.BitsStored, dtype=stored.dtype)
    overlay = find_ultrasound_overlay(stored, pixels.apply_color_lut(entries, dataset).T)
    return np.ma.masked_array(colours, np.broadcast_to(overlay[..., None], colours.shape).copy())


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

    sizes = _group(dataset, frame, "PixelMeasuresSequence").get("PixelSpacing")
    properties = _group(dataset, frame, "FramePixelDataPropertiesSequence")
    names = "ImagerPixelSpacing", "NominalScannedPixelSpacing"
    name = next(filter(properties.get, names), names[0])
    detector = properties.get(name)
    # A PixelSpacing that only repeats the detector's is not corrected (PS3.3, 10.7.1.1).
    is_copy = sizes and detector and np.allclose(sizes, detector, rtol=1e-4, atol=0)
    if detector and (not sizes or (is_copy and not dataset.get("PixelSpacingCalibrationType"))):
        if factor := _magnification(dataset):
            return spacing(detector, f"{name} over the magnification", divisor=factor)
        return spacing(detector, f"{name} (at the detector, so objects are magnified)")
    if sizes:
        return spacing(sizes, "PixelSpacing")
    scales = {(part.PhysicalDeltaY, part.PhysicalDeltaX) for part in _ultrasound_regions(dataset)}
    if len(scales) > 1:
        return Calibration(None, "the ultrasound regions differ in scale")
    return spacing(scales.pop(), "ultrasound region", "cm") if scales else Calibration()


def _magnification(dataset: Any) -> float | None:
    if factor := dataset.get("EstimatedRadiographicMagnificationFactor"):
        return float(factor)
    detector, patient = (dataset.get(f"DistanceSourceTo{end}") for end in ("Detector", "Patient"))
    return detector / patient if detector and patient and detector >= patient > 0 else None


def _ultrasound_regions(dataset: Any) -> list[Any]:
    """Those that are pictures, with lengths along both axes, unlike traces over time."""
    return [
        region
        for region in dataset.get("SequenceOfUltrasoundRegions", [])
        if all(region.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    ]


def _outside(regions: list[Any], shape: tuple[int, int]) -> np.ndarray:
    outside = np.ones(shape, bool)
    for region in regions:
        rows, columns = (
            slice(
                region.get(f"RegionLocationMin{axis}0"),
                region.get(f"RegionLocationMax{axis}1", size) + 1,
            )
            for axis, size in zip("YX", shape, strict=True)
        )
        outside[rows, columns] = False
    return outside
