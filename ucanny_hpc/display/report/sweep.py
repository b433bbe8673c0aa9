"""What the report shows of a sweep: the specimen, the cases side by side, and trends."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ucanny_hpc.display.plots import style
from ucanny_hpc.display.plots.trends import plot_sweep
from ucanny_hpc.display.report import charts
from ucanny_hpc.display.report.case import ReportedCase, figure_texts, tally
from ucanny_hpc.display.report.pictures import Pictures, figure_picture, thumbnail
from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import POPULATION
from ucanny_hpc.results import sweeps
from ucanny_hpc.results.objects import MeasuredImage, use_one_unit
from ucanny_hpc.results.pooling import pool_objects
from ucanny_hpc.results.size_figures import SizeFigures
from ucanny_hpc.stats.sizes import FIGURES
from ucanny_hpc.terminal import count

# Past any of these, further cases appear only in the overview, so that a browser can open it.
MOST_DETAILED_LAYERS = 20_000
MOST_DETAILED_CASES = 100
MOST_PICTURE_BYTES = 50_000_000
MOST_SPECIMENS = 8
LISTED_QUANTITIES = ("d10", "d50", "d90", "total_area")
PLOTTED_QUANTITIES = ("mean_diameter", "object_count")
MOST_PLOTTED_SETTINGS = 4
# A failed case's message names its file in full, and a report is made to be shared.
FOLDERS = re.compile(r"(?<![\w/])/(?:[^/\n]+/)+")


class ReportedSweep:
    def __init__(self, tree: xr.DataTree, measure: str, coverage: float, interval: str) -> None:
        self.tree, self.coverage = tree, coverage
        planned = sweeps.planned_cases(tree)
        images = [MeasuredImage(d, name, planned[name]) for name, d in sweeps.cases(tree).items()]
        use_one_unit(images)
        self.cases = {i.case: ReportedCase(i, measure, coverage, interval) for i in images}
        self.populations = {name: _in_common_units(case) for name, case in self.cases.items()}
        self.table = sweeps.stack(tree, self.populations)
        self.swept: list[str] = self.table.attrs["swept"]
        self.uncalibrated = [image.case for image in images if image.length_units == "pixel"]
        # Two files' pixels may differ in size, so their sizes in pixels cannot be ranked.
        self.unranked = self.uncalibrated if "image" in self.swept else []
        self.pictures = Pictures(image.data for image in images[:MOST_DETAILED_CASES])

    def content(self) -> dict[str, Any]:
        cases = self.cases.values()
        totals = tally(
            np.concatenate([case.states for case in cases]),
            np.concatenate([case.percentages for case in cases]),
        )
        specimens, remarks = self._specimens()
        rows = self._rows()
        return {
            "title": Path(self.tree.encoding.get("source", "Sweep")).name,
            "swept": self.swept,
            "tally": totals | {"measured": sum(case.measured for case in cases)},
            "measure": next(iter(cases)).summary.attrs["title"],
            "specimens": specimens,
            "remarks": remarks,
            "rows": rows,
            "cases": [row["details"] for row in rows if row["details"]],
            "notes": [FOLDERS.sub("", note) for note in self.table.attrs["notes"]],
            "trends": self._trends(),
            **self._overview(rows),
        }

    def _rows(self) -> list[dict[str, Any]]:
        first_rows = self.table.isel(row=slice(None, None, len(POPULATION)))
        labels = [sweeps.setting_labels(first_rows[setting].values) for setting in self.swept]
        rows, layer_total = [], 0
        for index, (name, case) in enumerate(self.cases.items()):
            values = [column[index] for column in labels]
            parts = [
                value if setting == "image" else f"{setting} = {value}"
                for setting, value in zip(self.swept, values, strict=True)
            ]
            detailed = (
                layer_total < MOST_DETAILED_LAYERS
                and index < MOST_DETAILED_CASES
                and self.pictures.size < MOST_PICTURE_BYTES
            )
            layer_total += case.states.size
            rows.append(
                {
                    "name": name,
                    "swept": values,
                    "title": ", ".join(parts) or name,
                    "tally": case.tally,
                    "flags": case.flags,
                    "thumbnail": thumbnail(case.data, case.states),
                    "details": case.details(self.pictures) if detailed else None,
                }
            )
        return rows

    def _overview(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """The table's headings, and for each cell its text and what it sorts by, if anything."""
        ranked = [name for name in self.cases if name not in self.unranked]
        model = figure_texts(self.populations[(ranked or self.unranked)[0]])
        headings = [(setting, "text") for setting in self.swept]
        headings += [(name, "number") for name in ("Measured", "Cut", "Flagged")]
        headings += [
            (f"{POPULATION[name].title} ({model[name]['units']})", "number" if ranked else "fixed")
            for name in LISTED_QUANTITIES
        ]
        cells = []
        for row in rows:
            own: list[tuple[str, Any]] = [(value, value) for value in row["swept"]]
            own += [
                (f"{row['tally'][n]:,}", row["tally"][n]) for n in ("measured", "cut", "flagged")
            ]
            population = self.populations[row["name"]]
            texts = figure_texts(population)
            keys = charts.plain(population["estimate"].sel(quantity=list(LISTED_QUANTITIES)).values)
            for name, key in zip(LISTED_QUANTITIES, keys, strict=True):
                figure = texts[name]
                units = f" {figure['units']}" * (figure["units"] != model[name]["units"])
                text = f"{figure['estimate']} ({figure['u']}){units}"
                own.append((text, None if row["name"] in self.unranked else key))
            cells.append(own)
        return {"headings": headings, "overview": cells}

    def _specimens(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The pooled distribution of each group of images, and what to know about it."""
        if not {"image", "frame", "crop"} & set(self.swept):
            return [], []
        tree, remarks = self.tree, []
        if len(self.unranked) == len(self.cases):
            remarks.append(
                "No image has a pixel size, so they are not ranked against each other. Their "
                "pooled sizes, in pixels, hold only if all were taken at one magnification."
            )
        elif self.unranked:
            tree = tree.drop_nodes(self.unranked)
            remarks.append(
                f"Left out of the pooled sizes and not ranked: {count(len(self.unranked), 'case')} "
                "with no pixel size."
            )
        try:
            pool = pool_objects([tree])
        except InputError as error:
            return [], [*remarks, f"The sizes are not pooled. {FOLDERS.sub('', str(error))}"]
        if len(pool.specimens) > MOST_SPECIMENS:
            remarks.append(
                f"The first {MOST_SPECIMENS} of {len(pool.specimens):,} groups are shown. "
                "`ucanny sizes` gives all."
            )
        specimens, axis = [], style.with_units(pool.title, pool.units)
        for specimen in pool.specimens[:MOST_SPECIMENS]:
            columns = SizeFigures(specimen, np.empty(0)).columns(self.coverage)
            columns["units"] = np.full(len(FIGURES), pool.units)
            figures = xr.Dataset(
                {name: ("quantity", values) for name, values in columns.items()},
                {"quantity": list(FIGURES)},
            )
            objects = count(specimen.counts.size, "object")
            specimens.append(
                {
                    "name": FOLDERS.sub("", specimen.name),
                    "basis": f"{objects} in {count(len(specimen.images), 'image')}",
                    "figures": figure_texts(figures),
                    "sizes": charts.size_histogram(
                        specimen.sizes[0], figures, axis, specimen.counts
                    ),
                }
            )
        return specimens, remarks

    def _trends(self) -> list[dict[str, str]]:
        trends, table = [], self.table
        for setting in self.swept[:MOST_PLOTTED_SETTINGS]:
            for quantity in PLOTTED_QUANTITIES:
                wanted = table["quantity"].values == quantity
                if POPULATION[quantity].power:
                    wanted &= ~np.isin(table["case"].values, self.unranked)
                elif setting == "image":  # the thumbnails give each image's count
                    continue
                rows = table.isel(row=wanted)
                if np.unique(rows["units"]).size == 1:
                    # Small, so that its lettering can still be read on a phone.
                    figure = Figure((4.4, 3.2), layout="constrained")
                    name = POPULATION[quantity].title
                    title = f"{name} by {setting}"
                    plot_sweep(rows, setting, title, name, figure.add_subplot())
                    trends.append({"title": title, "address": figure_picture(figure)})
        return trends


def _in_common_units(case: ReportedCase) -> xr.Dataset:
    population, image = case.population, case.image
    factors, units = zip(
        *(image.converted(np.ones(()), own) for own in population["units"].values.tolist()),
        strict=True,
    )
    scaled = {n: population[n] * np.array(factors) for n in ("estimate", "u", "lower", "upper")}
    return population[[]].assign(scaled | {"units": ("quantity", np.array(units))})
