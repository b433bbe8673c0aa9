"""What `export` writes: the table of all objects, and one image's outlines."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ucanny_hpc.results.choosing import Choice
from ucanny_hpc.results.frame import frame_weights
from ucanny_hpc.results.measures import held_measures
from ucanny_hpc.results.objects import MeasuredImage
from ucanny_hpc.results.outline_files import Drawing
from ucanny_hpc.results.overview import summarise_all
from ucanny_hpc.results.shapes import polygons

MEANINGS = {
    "study": "the image and its settings, as a review names them",
    "layer": "the object's id in its image",
    "frame_weight": "how many objects it stands for in a size distribution",
    "left_out": "why it is rejected, if it is",
}


def object_table(images: Sequence[MeasuredImage], choice: Choice) -> xr.Dataset:
    """One row for each object. Columns carry their meaning, and the units of the first image."""
    frames, attributes = [], {name: {"long_name": text} for name, text in MEANINGS.items()}
    for image in images:
        swept = {key: str(value) for key, value in image.swept.items()}
        columns: dict[str, Any] = {"study": image.study, "case": image.case, **swept}
        columns |= {"image": image.name, "layer": image.samples.layers}
        for name, held in summarise_all(image.data).data_vars.items():
            columns[str(name)], units = image.converted(held.values, held.attrs.get("units", "1"))
            attributes.setdefault(str(name), held.attrs | {"units": units})
        for name in ("length_units", "area_units"):
            columns[name] = image.common(image.data.attrs[name])
        is_cut = image.samples.per_layer("cut") == 1
        columns["frame_weight"] = np.where(is_cut, np.nan, frame_weights(image.samples))
        frames.append(pd.DataFrame(columns | {"left_out": choice.reasons(image)}))
    table = pd.concat(frames)
    return xr.Dataset(
        {name: ("row", table[name].to_numpy(), attributes.get(name, {})) for name in table}
    )


def drawing(image: MeasuredImage, choice: Choice) -> Drawing:
    layers, left_out = image.samples.layers, defaultdict(list)
    rings = polygons(image.data)
    for layer, reason in zip(layers.tolist(), choice.reasons(image), strict=True):
        if reason:
            left_out[reason].append(layer)
            rings.pop(layer, None)

    def measurements() -> pd.DataFrame:
        names = (
            name for measure in held_measures(image.data) for name in (measure, f"u_{measure}")
        )
        columns = {name: image.column(name) for name in names}
        titled = {
            name if units == "1" else f"{name} ({units})": values
            for name, (values, units) in columns.items()
        }
        return pd.DataFrame(titled, layers)

    record = {"image": image.name, "study": image.study, "left_out": left_out}
    return Drawing(rings, measurements, image.data.attrs["whole_shape"], record)
