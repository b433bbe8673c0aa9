"""Gathers what the report shows, and writes it as one HTML file."""

import base64
import hashlib
import json
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ucanny_hpc.display import tables
from ucanny_hpc.display.plots import style
from ucanny_hpc.display.plots.budget import plot_budget
from ucanny_hpc.display.plots.trends import plot_sweep
from ucanny_hpc.display.report import graphics
from ucanny_hpc.display.report.methods import methods, setting_rows
from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import COUNTS, POPULATION
from ucanny_hpc.results import rounding, shapes, sweeps
from ucanny_hpc.results.budget import budget
from ucanny_hpc.results.population import object_diameters, summarise_population
from ucanny_hpc.results.saving import save
from ucanny_hpc.results.summary import (
    FLAGS,
    summarise,
)
from ucanny_hpc.store.guard import spare_inputs

# Past this, a sweep's further cases appear only in its overview, so that a browser can open it.
MOST_DETAILED_LAYERS = 10_000
MOST_DETAILED_CASES = 100
PLOTTED_QUANTITIES = ("mean_diameter", "object_count")
MOST_PLOTTED_SETTINGS = 4
# A failed case's message names its file in full, and a report is made to be shared.
FOLDERS = re.compile(r"(?<![\w/])/(?:[^/\n]+/)+")


def write_report(
    results: xr.Dataset | xr.DataTree,
    path: str | os.PathLike[str],
    measure: str,
    coverage: float,
    interval: str,
) -> None:
    file = spare_inputs(path, results)
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML, so its name must end in .html, unlike {file}.")
    page = _Page(measure, coverage, interval)
    content = (
        page.sweep(results) if sweeps.is_sweep(results) else page.study(sweeps.one_case(results))
    )
    save(file, _render(content).encode(errors="replace"))


def _render(content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page_parts"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (files(__package__) / "page_parts/page.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("page.html").render(content, script=script, digest=digest)


class _Page:
    def __init__(self, measure: str, coverage: float, interval: str) -> None:
        self.measure, self.coverage, self.interval = measure, coverage, interval
        self.pictures: dict[tuple, dict[str, Any]] = {}

    def study(self, data: xr.Dataset) -> dict[str, Any]:
        case = self._case(data, self._population(data))
        return {"title": case["image"], "case": case, "pictures": self.pictures.values()}

    def sweep(self, tree: xr.DataTree) -> dict[str, Any]:
        datasets = sweeps.cases(tree)
        populations = {name: self._population(data) for name, data in datasets.items()}
        table = sweeps.stack(tree, populations)
        swept = table.attrs["swept"]
        first_rows = table.isel(row=slice(None, None, len(POPULATION)))
        labels = [sweeps.setting_labels(first_rows[setting].values) for setting in swept]

        rows, layer_total = [], 0
        for index, (name, data) in enumerate(datasets.items()):
            values = [column[index] for column in labels]
            detailed = layer_total < MOST_DETAILED_LAYERS and index < MOST_DETAILED_CASES
            layer_total += data.sizes["layer"]
            rows.append(
                {
                    "name": name,
                    "swept": values,
                    "title": ", ".join(map(" = ".join, zip(swept, values, strict=True))) or name,
                    "layers": data.sizes["layer"],
                    "figures": _figures(populations[name]),
                    "case": self._case(data, populations[name]) if detailed else None,
                }
            )
        return {
            "title": Path(tree.encoding.get("source", "Sweep")).name,
            "swept": swept,
            "rows": rows,
            "notes": [FOLDERS.sub("", note) for note in table.attrs["notes"]],
            "trends": _trends(table),
            "pictures": self.pictures.values(),
        }

    def _population(self, data: xr.Dataset) -> xr.Dataset:
        return summarise_population(data, coverage=self.coverage, interval=self.interval)

    def _case(self, data: xr.Dataset, population: xr.Dataset) -> dict[str, Any]:
        summary = summarise(data, self.measure, coverage=self.coverage, interval=self.interval)
        units = summary["estimate"].attrs["units"]
        overlay = graphics.overlay(data, summary)
        key = (data.attrs["image_hash"], shapes.extent(data))
        if key not in self.pictures:
            address = graphics.picture(data)
            self.pictures[key] = {"id": len(self.pictures), "address": address, **overlay["box"]}
        paragraph, references = methods(data, summary)
        return {
            "image": Path(data.attrs["source"]).name,
            "picture": self.pictures[key]["id"],
            "overlay": overlay,
            "summary": summary.attrs,
            "percent": f"{100 * self.coverage:g}%",
            "axis": style.with_units(summary.attrs["title"], units),
            "units": style.pretty_units(units),
            "figures": _figures(population),
            "sizes": _sizes(data, population),
            "budget": _budget(data, self.measure),
            "nested": bool(summary["parent_layer"].any()),
            "rows": _rows(data, summary),
            "flags": [(flag, n, FLAGS[flag]) for flag, n in tables.flag_counts(summary).items()],
            "error_source": tables.error_source(summary),
            "settings": setting_rows(data),
            "versions": json.loads(data.attrs["versions"]),
            "methods": paragraph,
            "references": references,
        }


def _by_row(cells: tables.Cells) -> list[dict[str, Any]]:
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def _figures(population: xr.Dataset) -> list[dict[str, Any]]:
    return [
        row | {"name": POPULATION[row["quantity"]].title, "units": style.pretty_units(row["units"])}
        for row in _by_row(tables.summary_cells(population))
    ]


def _marks(table: xr.Dataset) -> list[list[float]]:
    """Each row's interval and estimate for a chart: all three, or none."""
    marks = np.transpose([table[name].values for name in ("lower", "estimate", "upper")])
    return [[] if np.isnan(mark).any() else mark.tolist() for mark in marks]


def _sizes(data: xr.Dataset, population: xr.Dataset) -> dict[str, Any] | None:
    diameters = object_diameters(data)
    if diameters.size < 5:
        return None
    percentiles = ["d10", "d50", "d90"]
    marks = _marks(population.sel(quantity=percentiles))
    return graphics.histogram(diameters, whole_range=True) | {
        "marks": {name.upper(): mark for name, mark in zip(percentiles, marks, strict=True)},
        "axis": style.with_units("Equivalent diameter", data["mean_diameter"].attrs["units"]),
    }


def _budget(data: xr.Dataset, measure: str) -> str | None:
    """The picture of a budget, if the store holds one with any variance to share out."""
    if "mixed_area" not in data:
        return None
    table = budget(data, "pixel_area" if measure in COUNTS else "area", 0.95)
    if table["first_order"].isnull().all():
        return None
    figure = Figure((6.4, 3.8), layout="constrained")
    plot_budget(table, figure.add_subplot())
    return graphics.figure_picture(figure)


def _rows(data: xr.Dataset, summary: xr.Dataset) -> list[dict[str, Any]]:
    cells = tables.summary_cells(summary)
    cells["relative_u"] = rounding.significant(style.relative_u(summary), 2)
    failures = {name: summary[f"{name}_rate"].values for name in ("open", "merged", "split")}
    rows = _by_row(cells)
    histograms = graphics.layer_histograms(data, summary.attrs["measure"])
    for index, (row, found, mark) in enumerate(zip(rows, histograms, _marks(summary), strict=True)):
        causes = [FLAGS[flag].capitalize() + "." for flag in row["flags"].split()]
        shares = [
            f"{100 * rate[index]:.3g}% {name}" for name, rate in failures.items() if rate[index] > 0
        ]
        row["remark"] = " ".join(causes)
        row["failures"] = "" if row["flags"] == "cut" else ", ".join(shares)
        row["charts"] = found
        if "values" in found:
            found["values"]["marks"] = {"": mark}
            row["sparkline"] = graphics.sparkline(found["values"]["counts"])
    return rows


def _trends(table: xr.Dataset) -> list[dict[str, str]]:
    trends = []
    for setting in table.attrs["swept"][:MOST_PLOTTED_SETTINGS]:
        for quantity in PLOTTED_QUANTITIES:
            rows = table.isel(row=table["quantity"] == quantity)
            if np.unique(rows["units"]).size == 1:
                figure = Figure((6.4, 3.8), layout="constrained")
                title = f"{POPULATION[quantity].title} by {setting}"
                plot_sweep(rows, setting, title, POPULATION[quantity].title, figure.add_subplot())
                trends.append({"title": title, "address": graphics.figure_picture(figure)})
    return trends
