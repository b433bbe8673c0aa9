"""What the report shows of one image under one set of settings."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ucanny_hpc.display import tables
from ucanny_hpc.display.plots import style
from ucanny_hpc.display.plots.budget import plot_budget
from ucanny_hpc.display.report import charts
from ucanny_hpc.display.report.methods import methods, setting_rows
from ucanny_hpc.display.report.outlines import STEPS_IN_A_PIXEL, drawn_outlines
from ucanny_hpc.display.report.pictures import Pictures, figure_picture
from ucanny_hpc.outlines.table import COUNTS, EDGES
from ucanny_hpc.results import rounding, shapes
from ucanny_hpc.results.budget import budget
from ucanny_hpc.results.objects import MeasuredImage
from ucanny_hpc.results.population import object_diameters, summarise_population
from ucanny_hpc.results.summary import FLAGS, summarise

TITLES = {
    "d50": "Median diameter, D50",
    "d10": "Small end, D10",
    "d90": "Large end, D90",
    "mean": "Mean diameter",
    "mean_diameter": "Mean diameter",
    "total_area": "Total area",
    "object_count": "Count in one sample, on average",
}
# The summary's columns that the page holds in full, for sorting, charts and the CSV file.
NUMBERS = (
    *("parent_layer", "centroid_y", "centroid_x", "estimate", "u", "lower", "upper"),
    *("estimate_error", "detection", "open_rate", "merged_rate", "split_rate"),
)


def figure_texts(figures: xr.Dataset) -> dict[str, dict[str, str]]:
    """The rounded rows of a table along `quantity` that have a title, in the titles' order."""
    rows = figures.sel(quantity=[name for name in TITLES if name in figures["quantity"]])
    columns = {
        name: rounding.to_match(rows[name].values, rows["u"].values)
        for name in ("estimate", "u", "lower", "upper")
    }
    columns["units"] = list(map(style.pretty_units, rows["units"].values))
    return {
        quantity: {name: texts[row] for name, texts in columns.items()} | {"name": TITLES[quantity]}
        for row, quantity in enumerate(rows["quantity"].values.tolist())
    }


def tally(states: np.ndarray, percentages: np.ndarray) -> dict[str, Any]:
    """How many objects were measured, cut and flagged, and their u as a percentage."""
    known = percentages[np.isfinite(percentages)]
    spread = np.percentile(known, [50, 100]) if known.size else np.full(2, np.nan)
    typical, worst = rounding.significant(spread, 2)
    return {
        "cut": int(np.sum(states == "cut")),
        "flagged": int(np.sum(states == "flagged")),
        "typical_u": typical,
        "worst_u": worst,
    }


class ReportedCase:
    def __init__(self, image: MeasuredImage, measure: str, coverage: float, interval: str) -> None:
        self.image, self.data = image, image.data
        self._options: dict[str, Any] = {"coverage": coverage, "interval": interval}
        self.summary = summarise(self.data, measure, **self._options)
        self.population = summarise_population(self.data, **self._options)
        flags = self.summary["flags"].values
        self.states = np.select([flags == "cut", flags != ""], ["cut", "flagged"], "good")
        self.percentages = style.relative_u(self.summary)
        self.measured = int(self.summary["estimate"].count())
        self.tally = tally(self.states, self.percentages) | {"measured": self.measured}
        self.flags = tables.flag_counts(self.summary)

    def details(self, pictures: Pictures) -> dict[str, Any]:
        data, summary = self.data, self.summary
        units = summary["estimate"].attrs["units"]
        left, right, bottom, top = shapes.extent(data)
        paragraph, references = methods(data, summary)
        diameter = style.with_units("Equivalent diameter", data["mean_diameter"].attrs["units"])
        size = self.image.settings.pixel_size
        return {
            "image": self.image.source.name,
            "pixels": f"{right - left:.0f} \N{MULTIPLICATION SIGN} {bottom - top:.0f}",
            "summary": summary.attrs,
            "count": summary.sizes["layer"],
            "tally": self.tally,
            "units": style.pretty_units(units),
            "figures": figure_texts(self.population),
            "sizes": charts.size_histogram(object_diameters(data), self.population, diameter),
            "budget": _budget(data, summary.attrs["measure"]),
            "flags": [(flag, number, FLAGS[flag]) for flag, number in self.flags.items()],
            "caveats": self._caveats(pictures),
            "error_source": tables.error_source(summary),
            "settings": setting_rows(data),
            "versions": json.loads(data.attrs["versions"]),
            "methods": paragraph,
            "references": references,
            "script": {
                "study": self.image.study,
                "case": self.image.case,
                "image": self.image.source.name,
                "picture": pictures.add(data),
                "frame": [left, top, right, bottom],
                "pixel": [size.column, style.pretty_units(size.unit)] if size else [1, "pixels"],
                "measure": summary.attrs["measure"],
                "axis": style.with_units(summary.attrs["title"], units),
                "units": units,
                "shownUnits": style.pretty_units(units),
                "steps": STEPS_IN_A_PIXEL,
                "depth": charts.plain(data["depth"].values) if "depth" in data else [],
                "objects": self._objects(),
            },
        }

    def _caveats(self, pictures: Pictures) -> list[str]:
        size, most = self.image.settings.pixel_size, charts.HISTOGRAM_SAMPLES
        applies = {
            pictures.caveat(self.data): True,
            "This store holds no measured outlines, so these only follow each object's pixels.": (
                "outline_y" not in self.data
            ),
            "Pixels are not square: the scale bar holds only across the picture.": (
                size is not None and size.row != size.column
            ),
            f"Histograms show the first {most:,} samples, and the figures use all.": (
                self.summary.attrs["samples"] > most
            ),
        }
        return [text for text, holds in applies.items() if text and holds]

    def _objects(self) -> dict[str, list[Any]]:
        """A list for each of the objects' properties."""
        data, summary = self.data, self.summary
        measure = summary.attrs["measure"]
        areas = summary if measure == "area" else summarise(data, "area", **self._options)
        cells = tables.summary_cells(summary)
        texts = [cells[name] for name in ("estimate", "u", "lower", "upper", "mc_error")]
        texts += [cells["detection"], rounding.significant(self.percentages, 2)]
        columns: dict[str, list[Any]] = {
            "layer": summary["layer"].values.tolist(),
            **{name: charts.plain(summary[name].values) for name in NUMBERS},
            "percent": charts.plain(self.percentages, 4),
            "flags": cells["flags"],
            "state": self.states.tolist(),
            "texts": list(zip(*texts, strict=True)),
            "outline": drawn_outlines(data, areas),
            "histograms": list(charts.layer_histograms(data, measure)),
            "profile": list(charts.edge_profiles(data)),
        }
        if "edge" in summary:
            columns["edge"] = [EDGES[name.partition("+")[0]] for name in summary["edge"].values]
        return columns


def _budget(data: xr.Dataset, measure: str) -> str | None:
    """The picture of a budget, if the store holds one with any variance to share out."""
    if "mixed_area" not in data:
        return None
    table = budget(data, "pixel_area" if measure in COUNTS else "area", 0.95)
    if table["first_order"].isnull().all():
        return None
    figure = Figure((6.4, 3.8), layout="constrained")
    plot_budget(table, figure.add_subplot())
    return figure_picture(figure)
