"""Summaries and comparisons as plain text."""

import re
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from ucanny_hpc.outlines.describing import describe_edges
from ucanny_hpc.outlines.table import COUNTS, MEASURES
from ucanny_hpc.results import rounding
from ucanny_hpc.results.summary import FLAGS, RELIABLE_DETECTION
from ucanny_hpc.results.sweeps import setting_labels
from ucanny_hpc.stats.moments import FEWEST_BATCHES
from ucanny_hpc.terminal import count, printable

Cells = dict[str, list[str]]

WIDTH = 80
# Left out, in this order, of a table that is too wide with them.
DISPENSABLE = (("mc_error",), ("y", "x"))


def summary_cells(summary: xr.Dataset) -> Cells:
    """The rounded columns of a summary of layers or of the population, of a study or a sweep."""
    column = {str(name): variable.values for name, variable in summary.variables.items()}
    swept = summary.attrs.get("swept", [])
    cells = {name: _texts(setting_labels(column[name])) for name in swept}
    of_layers = "layer" in column
    if of_layers:
        cells["layer"] = _texts(column["layer"])
        if not np.array_equal(column.get("sweep_layer", column["layer"]), column["layer"]):
            cells["sweep_layer"] = _texts(column["sweep_layer"])
        if column["parent_layer"].any():
            cells["parent"] = [str(parent or rounding.ABSENT) for parent in column["parent_layer"]]
        cells["y"] = rounding.fixed(column["centroid_y"], 0)
        cells["x"] = rounding.fixed(column["centroid_x"], 0)
    else:
        cells["quantity"] = _texts(column["quantity"])
    for name in ("estimate", "u", "lower", "upper"):
        cells[name] = rounding.to_match(column[name], column["u"])
    if not of_layers or np.unique(column["units"]).size > 1:
        cells["units"] = ["" if units == "1" else units for units in _texts(column["units"])]
    cells["mc_error"] = rounding.significant(column["estimate_error"], 1)
    if of_layers:
        detection = np.where(column["flags"] == "cut", np.nan, column["detection"])
        cells["detection"] = rounding.percentages(detection)
        cells["flags"] = _texts(column["flags"])
    return cells


def _caption(summary: xr.Dataset) -> str:
    attrs = summary.attrs
    samples = f", from {count(attrs['samples'], 'sample')}" if "samples" in attrs else ""
    intervals = f"{attrs['interval']} {100 * attrs['coverage']:g}% intervals"
    return f"{_quantity(summary)}{samples}, with {intervals}"


def flag_counts(summary: xr.Dataset) -> dict[str, int]:
    words = " ".join(summary["flags"].values.tolist()).split()
    return {flag: words.count(flag) for flag in FLAGS if flag in words}


def edge_remark(summary: xr.Dataset) -> str:
    if "edge" not in summary.data_vars:
        return ""
    return describe_edges(summary["edge"].values, summary["edge_shift"].values)


def error_source(summary: xr.Dataset) -> str:
    if "batches" not in summary.attrs:
        return "from independent batches where a case has enough"
    if summary.attrs["batches"] >= FEWEST_BATCHES:
        return f"from {summary.attrs['batches']:,} independent batches"
    return "taken as u / sqrt(samples) since there are too few batches"


def summary_text(summary: xr.Dataset, population: xr.Dataset | None, width: int = WIDTH) -> str:
    """The table, the population's below it, what the flags mean, and the notes last."""
    sections, shown = [], set()
    for table in (summary, population):
        if table is not None and table["estimate"].size:
            cells = _fit(summary_cells(table), width)
            sections += [paragraphs([_caption(table)], width), _lay_out(cells, width)]
            shown |= set(cells)
    meanings = {
        "u": "the standard uncertainty",
        "mc_error": f"the estimate's Monte Carlo error, {error_source(summary)}",
        "sweep_layer": "the object's id in all cases of its image",
    }
    remarks = [f"{name}: {meaning}." for name, meaning in meanings.items() if name in shown]
    if "flags" in summary:
        remarks += _flag_meanings(summary)
    if "image" in summary.attrs.get("swept", []):
        remarks.append("For all images together, use `ucanny sizes`.")
    if edges := edge_remark(summary):
        remarks.append(edges)
    if dropped := summary.attrs.get("dropped"):
        remarks.append(dropped)
    sections += [paragraphs(remarks, width), paragraphs(summary.attrs["notes"], width)]
    return "\n\n".join(filter(None, sections)) + "\n"


def overview_text(overview: xr.Dataset, width: int = WIDTH) -> str:
    """Every measure of each object in one row, however wide that is."""
    swept = overview.attrs.get("swept", [])
    cells = {name: _texts(setting_labels(overview[name].values)) for name in swept}
    cells["layer"] = _texts(overview["layer"].values)
    for name in (name for name in MEASURES if name in overview and name not in COUNTS):
        u = overview[f"u_{name}"].values
        pairs = zip(
            rounding.to_match(overview[name].values, u), rounding.to_match(u, u), strict=True
        )
        cells[name] = [
            value if value == rounding.ABSENT else f"{value}({own})" for value, own in pairs
        ]
    units = {name: _texts(overview[name].values) for name in ("length_units", "area_units")}
    if mixed := len(set(units["length_units"])) > 1:
        cells |= units
    cells["flags"] = _texts(overview["flags"].values)
    lengths = "" if mixed else "".join(f" Lengths in {u}." for u in set(units["length_units"]))
    caption = f"Each estimate, with its u in brackets.{lengths} --format csv adds the intervals."
    remarks = [*_flag_meanings(overview), *overview.attrs["notes"]]
    sections = [paragraphs([caption], width), _lay_out(cells, width), paragraphs(remarks, width)]
    return "\n\n".join(filter(None, sections)) + "\n"


def _flag_meanings(summary: xr.Dataset) -> list[str]:
    counts = flag_counts(summary)
    return [f"{flag} ({count(n, 'layer')}): {FLAGS[flag]}." for flag, n in counts.items()]


def comparison_text(comparison: xr.Dataset, width: int = WIDTH) -> str:
    column = {str(name): variable.values for name, variable in comparison.variables.items()}
    sections = []
    if column["layer"].size:
        layers = {"layer": _texts(column["layer"])}
        if not np.array_equal(column["layer"], column["layer_b"]):
            layers["in_b"] = _texts(column["layer_b"])
        u = np.fmin(column["u_a"], column["u_b"])
        estimates = layers | {
            "a": rounding.to_match(column["estimate_a"], u),
            "b": rounding.to_match(column["estimate_b"], u),
            "b-a": rounding.significant(column["difference"], 2),
            "z": rounding.fixed(column["z"], 2),
            "p": rounding.probabilities(column["p"]),
            "z_batch": rounding.fixed(column["z_batch"], 2),
            "p_batch": rounding.probabilities(column["p_batch"]),
        }
        others = {
            "layer": layers["layer"],
            **{name: rounding.significant(column[name], 2) for name in ("u_a", "u_b")},
            "p_spread": rounding.probabilities(column["p_spread"]),
            "p_distrib": rounding.probabilities(column["p_distribution"]),
            "p_detect": rounding.probabilities(column["p_detection"]),
            "margin": rounding.significant(column["margin"], 2),
            "p_equiv": rounding.probabilities(column["p_equivalence"]),
            "verdict": _texts(column["verdict"]),
        }
        pairing = ", paired since the runs share their draws" * comparison.attrs["paired"]
        first = (
            f"{_quantity(comparison)}. z and p take samples as independent; z_batch and p_batch "
            f"use the errors between batches{pairing}."
        )
        second = (
            "Spread, distribution, detection, and equivalence of the estimates within a margin."
        )
        for heading, cells in ((first, estimates), (second, others)):
            sections += [paragraphs([heading], width), _lay_out(cells, width)]
    sections.append(paragraphs(comparison.attrs["notes"], width))
    sections.append(paragraphs([comparison.attrs["conclusion"]], width))
    return "\n\n".join(filter(None, sections)) + "\n"


def sizes_text(sizes: xr.Dataset, width: int = WIDTH) -> str:
    """A table for each specimen and for each comparison, and what the columns mean."""
    from ucanny_hpc.results.sizes import LEFT_OUT, MEASURED

    attrs, rows = sizes.attrs, sizes.to_dataframe().reset_index()
    images = dict(zip(attrs["groups"], attrs["images"], strict=True))
    intervals = f"{100 * attrs['coverage']:g}% intervals"
    sections = [f"{attrs['title']}, by {attrs['weight']}, with {intervals}"]
    for name, group in rows.groupby("group", sort=False) if len(images) > 1 else [(*images, rows)]:
        tally = group["quantity"].str.startswith((MEASURED, LEFT_OUT))
        heading, figures = str(name), group[~tally]
        if tally.any():
            (_, measured), *left_out = group.loc[tally, ["quantity", "estimate"]].values.tolist()
            heading += ": " * bool(name) + f"{count(int(measured), 'object')} "
            heading += f"in {count(images[name], 'image')}."
            reasons = [f"{number:,.0f} {why.removeprefix(LEFT_OUT)}" for why, number in left_out]
            heading += f" Left out: {'; '.join(reasons)}." * bool(reasons)
        cells = {"quantity": _texts(figures["quantity"])}
        for column in ("estimate", "u", "u_measurement", "u_sampling", "lower", "upper"):
            cells[column] = rounding.to_match(figures[column].values, figures["u"].values)
        cells["u_measurement"] = rounding.significant(figures["u_measurement"].round(12).values, 2)
        cells["units"] = ["" if units == "1" else units for units in figures["units"]]
        if "p" in figures and figures["p"].notna().any():
            cells["p"] = rounding.probabilities(figures["p"].values)
        filled = {column: texts for column, texts in cells.items() if any(texts)}
        sections += [paragraphs([heading], width), _lay_out(filled, width)]
    meanings = [
        "All figures, count too, are corrected for objects that the frame cuts.",
        "u_measurement: the uncertainty of measuring these objects.",
        "u_sampling: that of having seen only these.",
    ]
    sections += [paragraphs(meanings + attrs["notes"], width)]
    sections += [paragraphs([attrs.get("conclusion", "")], width)]
    return "\n\n".join(filter(None, sections)) + "\n"


def budget_text(budget: xr.Dataset, width: int = WIDTH) -> str:
    """Both indices of the layers that have an area, and what makes the unreliable ones fail."""
    (rows,) = budget["u"].dims
    budget = budget.isel({rows: budget["flags"].values != "cut"})
    failing = budget.isel({rows: budget["used"].min("group").values < RELIABLE_DETECTION})
    used = rounding.percentages(budget["used"].values.min(axis=1))
    u = {"u": rounding.significant(budget["u"].values, 2)}
    detection = {"detection": rounding.percentages(failing["detection"].values)}
    sections = []
    for heading, cells in (
        (
            f"{_quantity(budget)}. Percent of the variance from each input alone (first-order "
            f"Sobol' index), with its {100 * budget.attrs['coverage']:g}% confidence interval",
            _share_cells(budget, "first_order", u) | {"used": used},
        ),
        ("With its interactions (total index)", _share_cells(budget, "total", {})),
        (
            "What makes a layer fail (total index of whether it is matched)",
            _share_cells(failing, "failure_total", detection),
        ),
    ):
        if cells["layer"]:
            sections += [paragraphs([heading], width), _lay_out(cells, width)]
    remarks = ["used: the samples in which all the results compared were matched."] * bool(used)
    sections += [paragraphs(remarks + budget.attrs["notes"], width)]
    return "\n\n".join(filter(None, sections)) + "\n"


def _share_cells(budget: xr.Dataset, index: str, leading: Cells) -> Cells:
    swept = budget.attrs.get("swept", [])
    cells = {name: _texts(setting_labels(budget[name].values)) for name in swept}
    cells |= {"layer": _texts(budget["layer"].values), **leading}
    for group in budget["group"].values.tolist():
        shares = [budget[index + end].sel(group=group).values for end in ("", "_lower", "_upper")]
        cells[group] = [
            f"{share:>3} ({lower}-{upper})" if lower != upper else f"{share:>3}"
            for share, lower, upper in zip(
                *(rounding.fixed(100 * s, 0) for s in shares), strict=True
            )
        ]
    return cells


def paragraphs(texts: Iterable[str], width: int = WIDTH) -> str:
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(printable(text)) for text in texts)


def _quantity(table: xr.Dataset) -> str:
    units = np.unique(table["units"].values)
    if units.size != 1:
        return table.attrs["title"]
    return f"{table.attrs['title']} in {'pixels' if units[0] == 'pixel' else units[0]}"


def _texts(values: Iterable[object]) -> list[str]:
    return [printable(str(value)).replace("\n", r"\n") for value in values]


def _widths(cells: Cells) -> list[int]:
    return [max(map(len, [name, *column])) for name, column in cells.items()]


def _least_width(cells: Cells) -> int:
    return sum(_widths(cells)) + len(cells) - 1


def _fit(cells: Cells, width: int) -> Cells:
    for names in DISPENSABLE:
        if _least_width(cells) > width:
            cells = {name: column for name, column in cells.items() if name not in names}
    return cells


def _lay_out(cells: Cells, width: int) -> str:
    """Align the columns, as loosely as fits. A row that cannot fit is long, and never cut."""
    aligned = {name: _align_points(column) for name, column in cells.items()}
    if _least_width(aligned) <= width:
        cells = aligned
    gap = "  " if _least_width(cells) + len(cells) - 1 <= width else " "
    columns = []
    for (name, column), size in zip(cells.items(), _widths(cells), strict=True):
        justify = str.rjust if is_numeric(column) else str.ljust
        columns.append([justify(cell, size) for cell in [name, *column]])
    return "\n".join(gap.join(row).rstrip() for row in zip(*columns, strict=True))


def is_numeric(column: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[<-]?[\d.]*%? *|-?inf *", cell) for cell in column) and any(column)


def _align_points(column: list[str]) -> list[str]:
    if not is_numeric(column) or any(cell.endswith("%") for cell in column):
        return column
    decimals = [len(cell) - cell.index(".") if "." in cell else 0 for cell in column]
    most = max(decimals)
    return [cell + " " * (most - own) for cell, own in zip(column, decimals, strict=True)]
