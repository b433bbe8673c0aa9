"""Stores whose samples are drawn from known distributions, to test the analysis on its own."""

import json
from dataclasses import replace

import numpy as np

from ucanny_hpc.api import opening
from ucanny_hpc.finding.guides import Guides
from ucanny_hpc.finding.outlining import plain_reference
from ucanny_hpc.finding.segmented import smooth_contours
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.group import group_metadata, write_group
from ucanny_hpc.store.schema import Chunking
from ucanny_hpc.store.writing import ChunkWriter
from ucanny_hpc.study.model import Study

MATCHED, OPEN, MERGED, SPLIT = 1, 2, 3, 4
CELL = 12
RESOLVED = {"noise": 2, "noise_correlation": 0, "sigma": "1:2", "low": 0.1, "high": 0.3}
RESOLVED |= {"bridge": 0, "min_area": 0, "objects": "edges", "measures": "area"}


def squares(count, nested=False):
    """Square layers on a grid. If nested, the last lies inside the first."""
    side = int(np.ceil(np.sqrt(max(count, 1))))
    labels = np.zeros((side * CELL, side * CELL), np.int32)
    centres = CELL * np.array(np.divmod(np.arange(count), side)) + CELL // 2
    parents = np.zeros(count, np.int32)
    if nested:
        centres[:, -1], parents[-1] = centres[:, 0], 1
    for index, (y, x) in enumerate(centres.T):
        half = 1 if parents[index] else 4
        labels[y - half : y + half, x - half : x + half] = index + 1
    return labels, centres - 0.5, parents


def write_run(
    folder,
    area,
    *,
    status=None,
    cut=(),
    nested=False,
    labels=None,
    model_u=0.0,
    draws=None,
    dropped=None,
    unfinished=(),
    chunk=100,
    unit="um",
    source="squares.png",
    image_hash="0" * 64,
    swept=None,
    **settings,
):
    """Store (sample, layer) areas and open them. `unfinished` lists chunks to leave out."""
    samples, count = area.shape
    status = np.full(area.shape, MATCHED) if status is None else status.copy()
    is_cut = np.isin(np.arange(1, count + 1), cut)
    status[:, is_cut] = OPEN
    drawn, centres, parents = squares(count, nested)
    labels = drawn if labels is None else labels
    reference_area = np.where(is_cut, np.nan, area.mean(axis=0))
    ids = np.arange(1, count + 1)
    study = Study(
        settings=Settings(**RESOLVED | {"samples": samples, "keep_labels": 10} | settings),
        automatic=("sigma",),
        image=np.uint8(labels > 0) * 200,
        mask=None,
        noise_map=None,
        origin=(0, 0),
        image_dtype="uint8",
        image_hash=image_hash,
        source=source,
        pixel_size_source="given",
        area_units="pixel" if unit == "pixel" else f"{unit}^2",
        length_units=unit,
        reference=replace(
            plain_reference(
                Pixels(labels, None, None, (0, 0), "uint8", ""),
                Settings(),
                Guides(
                    smooth_contours(labels), ids, parents, is_cut, np.ones(count), dropped or {}
                ),
                labels,
                None,
                None,
            ),
            centroid_y=centres[0],
            centroid_x=centres[1],
            reference_area=reference_area,
            **dict.fromkeys(["model_u", "shared_u"], np.full(count, model_u)),
        ),
    )
    matched = status == MATCHED
    area = np.where(matched, area, np.nan)
    pixel_area = np.round(area + 10)
    total = np.nansum(area, axis=1)
    diameter = 2 * np.sqrt(total / np.maximum(matched.sum(axis=1), 1) / np.pi)
    results = {
        "area": area,
        "pixel_area": pixel_area,
        "region_area": np.where(status == MERGED, 999, pixel_area),
        "status": status,
        "layer_label": np.where(matched, np.arange(1, count + 1), 0),
        **dict.fromkeys(["sigma", "low", "high", "scale"], np.ones(samples)),
        "batch": np.arange(samples) // study.settings.batch_size,
        "object_count": matched.sum(axis=1),
        "total_area": total,
        **dict.fromkeys(["mean_diameter", "d10", "d50", "d90"], diameter),
        **({"method_factor": np.ones(area.shape)} if study.has_method_error else {}),
        **(draws or {}),
    }
    case = Case.create(folder, study, Chunking(chunk, 1), swept)
    for start in range(0, samples, chunk):
        if start // chunk not in unfinished:
            stop = min(start + chunk, samples)
            writer = ChunkWriter(case, start, stop, lambda: None)
            for sample in range(start, min(stop, writer.keep)):
                writer.add_labels(sample, np.r_[0, results["layer_label"][sample]][labels])
            writer.add_results({name: values[start:stop] for name, values in results.items()})
            writer.finish()
    return opening.open(folder)


def write_sweep(folder, cases, *, failed=None, options=None):
    """`cases` maps a name to its swept settings and its areas, or None if it has no results.

    `options` maps a name to that case's own arguments of `write_run`.
    """
    folder.mkdir()
    planned = {name: swept for name, (swept, _) in cases.items()}
    attributes = {"cases": json.dumps(planned), "failed": json.dumps(failed or {})}
    write_group(folder, group_metadata(attributes, {}))
    for name, (swept, area) in cases.items():
        if area is not None:
            own = {"source": swept.get("image", "squares.png")} | (options or {}).get(name, {})
            write_run(folder / name, area, swept=swept, **own)
            Case.open(folder / name).arrays["sweep_layer"].write(np.arange(area.shape[1]) + 1)
    return opening.open(folder)


def normal_areas(means, sds, samples=1000, seed=0):
    return np.random.default_rng(seed).normal(means, sds, (samples, len(means)))
