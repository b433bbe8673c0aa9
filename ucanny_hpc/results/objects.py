"""The images of one or more stores, each with the columns that describe its objects."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.outlines.table import MEASURES
from ucanny_hpc.parsing import suggest
from ucanny_hpc.results import sweeps
from ucanny_hpc.results.overview import OF_EACH
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.results.summary import COLUMNS, summarise
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store.reading import read_settings
from ucanny_hpc.terminal import count

Column = tuple[np.ndarray, str]  # a value for each object, and their units
STUDY_FORM = "s[0-9a-f]{12}"
# The columns that `summary --measure all` has for each measure.
_OF_A_MEASURE = {form.format(m): (m, name) for m in MEASURES for name, form in OF_EACH.items()}


class MeasuredImage:
    """One case of a store."""

    def __init__(self, data: xr.Dataset, case: str = "", swept: dict[str, Any] | None = None):
        self.data, self.case, self.swept = data, case, swept or {}
        self.samples = Samples(data)
        self.source = Path(data.attrs["source"])
        self.name = str(self.swept.get("image", self.source.name))
        # The letter keeps a spreadsheet from taking it for a number.
        self.study = f"s{data.attrs['study_hash'][:12]}"
        self.length_units = data.attrs["length_units"]  # in which its columns are given
        self._summaries: dict[str, xr.Dataset] = {}

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.data)

    def common(self, units: str) -> str:
        """The units that `converted` gives for some of the store's, such as "um^2" for "nm^2"."""
        unit, mark, power = units.partition("^")
        return (
            self.length_units + mark + power if unit == self.data.attrs["length_units"] else units
        )

    def converted(self, values: np.ndarray, units: str) -> Column:
        """Put values from the store's unit of length into `length_units`."""
        if (wanted := self.common(units)) == units:
            return values, units
        return values * Quantity.parse(f"1 {units}").in_units(wanted), wanted

    def per_layer_names(self) -> list[str]:
        return [str(name) for name, held in self.data.variables.items() if held.dims == ("layer",)]

    def column(self, name: str, measure: str = "area") -> Column:
        """A column of any measure, a per-layer variable, or a column of `measure`'s summary."""
        texts = {"study": self.study, "case": self.case, "image": self.name}
        if name in texts:
            return np.full(self.samples.layers.size, texts[name]), "1"
        if name in self.per_layer_names():
            units = self.data.variables[name].attrs.get("units", "1")
            return self.converted(self.samples.per_layer(name), units)
        if name in _OF_A_MEASURE:
            measure, name = _OF_A_MEASURE[name]
        elif name not in COLUMNS:
            known = dict.fromkeys([*MEASURES, *self.per_layer_names(), *COLUMNS, *texts])
            raise InputError(f"There is no column {name!r}. {suggest(name, known)}")
        if measure not in self._summaries:
            self._summaries[measure] = summarise(self.data, measure)
        variable = self._summaries[measure].variables[name]
        return self.converted(variable.values, variable.attrs["units"])


def measured_images(results: xr.Dataset | xr.DataTree) -> tuple[list[MeasuredImage], list[str]]:
    """Return the cases that have results, and notes on those that lack some or all."""
    if sweeps.is_sweep(results):
        planned, cases = sweeps.planned_cases(results), sweeps.cases(results)
        every = (MeasuredImage(data, name, planned[name]) for name, data in cases.items())
        images = [image for image in every if image.samples.count]
        notes = sweeps.absent_notes(results, {image.case for image in images})
    else:
        images, notes = [MeasuredImage(sweeps.one_case(results))], []
    if unfinished := sum(image.samples.missing > 0 for image in images):
        notes.append(f"Unfinished: {count(unfinished, 'image')}. Run the same command again.")
    return images, notes


def use_one_unit(images: Sequence[MeasuredImage]) -> None:
    """Give every calibrated image's columns in the first one's unit."""
    calibrated = [image for image in images if image.length_units != "pixel"]
    for image in calibrated:
        image.length_units = calibrated[0].length_units
