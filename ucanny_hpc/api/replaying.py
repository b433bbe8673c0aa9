"""Compute one sample of a store again, and look at it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ucanny_hpc.display.preview.figure import draw_figure
from ucanny_hpc.display.preview.overlay import sample_kinds
from ucanny_hpc.display.preview.picture import Picture, picture_file, write_picture
from ucanny_hpc.display.preview.text import describe_sample, typed_settings
from ucanny_hpc.display.preview.window import choose_window
from ucanny_hpc.errors import InputError
from ucanny_hpc.results.sweeps import one_case
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import integer
from ucanny_hpc.store.reading import open_store, read_study
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.runner import Trials


def replay(
    store: str | os.PathLike[str] | xr.Dataset | xr.DataTree,
    sample: int | str,
    output: str | os.PathLike[str] | None = None,
    *,
    zoom: Any = None,
    segmenter: Any = None,
) -> Picture:
    """Draw one sample's outlines and stages, and say what became of each layer.

    Args:
        store: A store or one case of a sweep, as a path or opened.
        sample: The sample's number, from 0.
        output: A PNG, PDF or SVG file for the picture.
        zoom: The part whose stages are shown: a layer's number, or "top:bottom, left:right".
        segmenter: The segmenter that made the store, if one did. It is never run unless named.

    >>> "equals the stored sample" in ucanny_hpc.replay("cells.zarr", 17, "sample.png").text
    True
    """
    data = _open_case(store)
    try:
        sample = integer(0, data.sizes["sample"] - 1)(sample)
    except InputError as error:
        raise InputError(f"sample: {error}.") from None
    study = _with_named_segmenter(read_study(data), segmenter)
    file = None if output is None else picture_file(output, data)
    trials = Trials(study)
    results = trials.run(sample, sample + 1)
    status, whole = results["status"][0], ~study.reference.cut
    failed = whole & np.isnan(results["area"][0])
    window = choose_window(study, zoom, 1 + np.flatnonzero(failed if failed.any() else whole))
    stages = trials.stages(sample, window)
    kinds = sample_kinds(study.reference, stages, status)
    heading = f"{Path(study.source).name}, sample {sample}"
    figure = draw_figure(study, stages, window, kinds, heading, "Noisy image")
    if file:
        write_picture(figure, file)
    text = describe_sample(sample, results, kinds, _agreement(data.isel(sample=sample), results))
    return Picture(figure, text, typed_settings(study), lambda: trials.stages(sample))


def _open_case(store: str | os.PathLike[str] | xr.Dataset | xr.DataTree) -> xr.Dataset:
    if isinstance(store, xr.Dataset | xr.DataTree):
        # Opened again, since a selection may have lost samples, layers or pixels.
        if "source" not in (encoding := one_case(store).encoding):
            raise InputError("This Dataset no longer knows its store. Give the store's path.")
        store = encoding["source"]
    return one_case(open_store(store))


def _with_named_segmenter(study: Study, typed: Any) -> Study:
    stored, named = study.settings.segmenter, Settings(segmenter=typed).segmenter
    if stored is None and named is not None:
        raise InputError("This store was made by Canny. Leave out the segmenter.")
    if stored != named:
        raise InputError(
            f"This store was made by the segmenter {stored}, and no code is run on a store's "
            f"word. If you trust it, add --segmenter {stored}"
        )
    return study.with_segmenter(named and named.located(Path.cwd()))


def _agreement(stored: xr.Dataset, results: Mapping[str, np.ndarray]) -> str:
    if not stored["done"]:
        return "The store does not hold this sample yet."
    differing = [
        name
        for name, values in results.items()
        if not np.array_equal(stored[name], values[0], equal_nan=True)
    ]
    if not differing:
        return "This equals the stored sample, bit for bit."
    return (
        f"This DIFFERS from the stored sample in {', '.join(differing)}. A library has changed "
        "since the run, or the segmenter does not give the same labels each time."
    )
