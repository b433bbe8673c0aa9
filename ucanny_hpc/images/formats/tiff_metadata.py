"""Pixel sizes and channel names in the dialects of TIFF."""

import re
from typing import Any
from xml.etree import ElementTree

from ucanny_hpc.images.calibration import PRINT_DPI, SCREEN_DPI, Calibration

ZEISS_COLUMNS = 1024  # Zeiss states the pixel size that an image of this width would have
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_GATAN_AXES = ((65010, 65004), (65009, 65003))  # the tags of y's and x's scale and unit

Description = tuple[Calibration, list[str]]


def describe_series(tiff: Any) -> list[Description]:
    """Return each series' calibration and channel names."""
    if tiff.is_micromanager:
        return [_micro_manager(tiff, series.keyframe) for series in tiff.series]
    if tiff.series[0].kind == "ome":
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
        if len(images) != len(tiff.series):
            names = {series.name for series in tiff.series}
            images = [image for image in images if image.get("Name") in names]
        pairs = zip(images, tiff.series, strict=True)
        return [_ome(image.find("{*}Pixels"), series.keyframe) for image, series in pairs]
    return [(_calibration(tiff, series.keyframe), []) for series in tiff.series]


def _micro_manager(tiff: Any, page: Any) -> Description:
    # Its resolution tags say 1 um where it has no calibration, and its ImageJ unit is not theirs.
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    own = page.tags.valueof("MicroManagerMetadata", {})
    size = (own.get("PixelSizeUm", summary.get("PixelSize_um", 0)), "um")
    return Calibration.declared(size, size, "Micro-Manager metadata"), summary.get("ChNames", [])


def _ome(pixels: Any, page: Any) -> Description:
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    row, column = (
        (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "YX"
    )
    if row[0] is None and column[0] is None:
        return _resolution_tags(page), names
    return Calibration.declared(row, column, "OME PhysicalSize").unless_converted(SCREEN_DPI), names


def _calibration(tiff: Any, page: Any) -> Calibration:
    if "unit" in (tiff.imagej_metadata or {}):
        return _imagej(tiff.imagej_metadata, page)
    if tiff.is_fei:
        scan = tiff.fei_metadata.get("Scan", {})
        row, column = ((scan.get(key), "m") for key in ("PixelHeight", "PixelWidth"))
        return Calibration.declared(row, column, "FEI PixelHeight and PixelWidth")
    if tiff.is_sem:
        return _zeiss(tiff.sem_metadata, page.imagewidth)
    if tiff.is_lsm:
        row, column = ((tiff.lsm_metadata.get(f"VoxelSize{axis}"), "m") for axis in "YX")
        return Calibration.declared(row, column, "Zeiss LSM voxel size")
    if tiff.is_svs and (found := re.search(r"\|\s*MPP\s*=([^|]+)", page.description)):
        size = (found[1].replace(",", "."), "um")
        return Calibration.declared(size, size, "Aperio MPP")
    if "<TemReporter" in page.description:
        return _jeol(page)
    if all(tag in page.tags for axis in _GATAN_AXES for tag in axis):
        row, column = ((page.tags[k].value, page.tags[unit].value) for k, unit in _GATAN_AXES)
        return Calibration.declared(row, column, "DigitalMicrograph calibration")
    return _resolution_tags(page)


def _zeiss(metadata: dict[str, Any], columns: int) -> Calibration:
    unnamed = metadata.get("", ())
    # In order of precision: the named entries are rounded to four digits.
    if len(unnamed) > 3 and isinstance(unnamed[3], float) and unnamed[3] > 0:
        size = (unnamed[3] * ZEISS_COLUMNS / columns, "m")
    elif len(entry := metadata.get("ap_image_pixel_size", ())) == 3:
        size = entry[1:]
    elif len(entry := metadata.get("ap_pixel_size", ())) == 3:
        size = (entry[1] * ZEISS_COLUMNS / columns, entry[2])
    else:
        return Calibration()
    return Calibration.declared(size, size, "Zeiss SEM header")


def _jeol(page: Any) -> Calibration:
    """SightX gives the resolution at the camera, and the magnification there."""
    report = ElementTree.fromstring(re.sub("[\0\1]", "", page.description))
    mode = report.findtext("Eos/EosMode"), report.findtext("ImageFormingSystem/ModeString")
    if mode != ("eosTEM", "MAG"):
        return Calibration(None, "JEOL's header gives a scale only for TEM in MAG mode")
    magnification = float(report.findtext("ImageFormingSystem/SelectorValue") or 0)
    row, column = ((_inverse(n * magnification), _unit(page)) for n in _pixels_per_unit(page))
    return Calibration.declared(row, column, "JEOL resolution and magnification")


def _imagej(metadata: dict[str, Any], page: Any) -> Calibration:
    column_unit = _unescape(metadata["unit"])
    row_unit = _unescape(metadata.get("yunit", column_unit))
    rows, columns = _pixels_per_unit(page)
    if column_unit.startswith("inch"):
        # ImageJ turns any picture's dpi into a calibration in inches, or else in centimetres.
        return Calibration.from_resolution(rows, columns, "inch", "ImageJ calibration")
    if _unit(page) == "cm":  # then the description only says what to display
        row_unit = column_unit = "cm"
    calibration = Calibration.declared(
        (_inverse(rows), row_unit), (_inverse(columns), column_unit), "ImageJ calibration"
    )
    return calibration.unless_converted(SCREEN_DPI + (PRINT_DPI if column_unit == "cm" else ()))


def _inverse(value: float) -> float:
    return value and 1 / value


def _unescape(unit: object) -> str:
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(unit))


def _resolution_tags(page: Any) -> Calibration:
    return Calibration.from_resolution(*_pixels_per_unit(page), _unit(page), "TIFF resolution tags")


def _unit(page: Any) -> str:
    return _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit", 2), "")


def _pixels_per_unit(page: Any) -> tuple[float, float]:
    across = page.tags.valueof("XResolution", (0, 1))
    down = page.tags.valueof("YResolution", across)
    return down[1] and down[0] / down[1], across[1] and across[0] / across[1]
