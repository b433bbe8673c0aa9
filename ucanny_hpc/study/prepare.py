"""From an image and settings as typed to a study."""

import hashlib
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.finding.automatic import imply_objects, resolve_tracing
from ucanny_hpc.finding.outlining import trace_reference
from ucanny_hpc.finding.search import fill
from ucanny_hpc.finding.segmented import find_segmenter_reference
from ucanny_hpc.finding.sources import find_guides
from ucanny_hpc.finding.user_objects import read_guides
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.images.selection import Selection, select
from ucanny_hpc.settings.noise_model import resolve_noise
from ucanny_hpc.settings.segmenter_code import load_code
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import PoissonNoise, is_auto
from ucanny_hpc.study.model import Study


def prepare(source: Any, settings: Settings) -> Study:
    """Read the image, resolve every "auto", and find the reference."""
    code = load_code(settings.segmenter) if settings.segmenter else None
    selection = read_selection(source, settings)
    pixels = measured_pixels(selection, settings)
    calibrated = imply_objects(settings.calibrated(selection.pixel_size))
    resolved = resolve_noise(selection, calibrated)
    objects_hash = ""
    if code is not None:
        resolved = fill(resolved, min_area=0)
        reference = find_segmenter_reference(pixels, resolved, code.function)
    elif resolved.has_own_objects:
        guides, objects_hash = read_guides(pixels, resolved, selection.whole_shape)
        resolved = fill(resolved, min_area=0)
        guides = guides.at_least(float(resolved.min_area) / resolved.rebin**2)
        resolved = resolve_tracing(pixels, resolved, guides)
        reference = trace_reference(pixels, resolved, guides)
    else:
        resolved, guides, labels_to_match = find_guides(pixels, resolved)
        reference = trace_reference(pixels, resolved, guides, labels_to_match)
    before, after = calibrated.identity(), resolved.identity()
    return Study(
        **vars(pixels),
        settings=resolved,
        automatic=tuple(name for name in after if before[name] != after[name]),
        source=selection.source,
        pixel_size_source=selection.pixel_size_source,
        area_units=selection.area_units,
        length_units=selection.length_units,
        reference=reference,
        segmenter_hash=code.fingerprint if code else "",
        objects_hash=objects_hash,
        whole_shape=selection.whole_shape,
    )


def read_selection(source: Any, settings: Settings) -> Selection:
    noise = settings.noise
    is_map = not isinstance(noise, float | PoissonNoise) and not is_auto(noise)
    return select(
        source,
        frame=settings.frame,
        channel=settings.channel,
        colour=settings.in_colour,
        crop=settings.crop,
        mask=settings.mask,
        rebin=settings.rebin,
        pixel_size=settings.pixel_size,
        noise_map=noise if is_map else None,
    )


def measured_pixels(selection: Selection, settings: Settings) -> Pixels:
    if settings.quantise and np.dtype(selection.image_dtype).kind not in "iu":
        raise InputError(
            f"quantise rounds to the image's integer type, but {selection.source} holds "
            f"{selection.image_dtype}. Turn it off."
        )
    noise_map, rebin = selection.noise_map, settings.rebin
    if noise_map is not None and rebin > 1:
        height, width = selection.image.shape[-2:]
        variances = np.square(noise_map, dtype=np.float64).reshape(height, rebin, width, rebin)
        noise_map = (np.sqrt(variances.sum(axis=(1, 3))) / rebin**2).astype(np.float32)
    return Pixels(
        image=selection.image,
        mask=selection.mask,
        noise_map=noise_map,
        origin=selection.origin,
        image_dtype=selection.image_dtype,
        image_hash=_hash(selection.image, selection.mask, noise_map),
    )


def _hash(*arrays: np.ndarray | None) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        if array is None:
            digest.update(b"none")
        else:
            little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            digest.update(repr((array.shape, little_endian.dtype.str)).encode())
            digest.update(little_endian.data)
    return digest.hexdigest()
