"""Writes the report as one HTML file."""

import base64
import hashlib
import os
from importlib.resources import files
from typing import Any

import jinja2
import xarray as xr

from ucanny_hpc.display.report.case import ReportedCase
from ucanny_hpc.display.report.pictures import STATE_COLOURS, Pictures
from ucanny_hpc.display.report.sweep import ReportedSweep
from ucanny_hpc.errors import InputError
from ucanny_hpc.results import sweeps
from ucanny_hpc.results.objects import MeasuredImage
from ucanny_hpc.results.saving import save
from ucanny_hpc.results.summary import FLAGS
from ucanny_hpc.store.guard import spare_inputs

# Joined in this order into the one script that the page's policy allows.
SCRIPTS = ("charts", "table", "overlay", "viewer", "files", "selection", "explorer", "start")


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
    if sweeps.is_sweep(results):
        sweep = ReportedSweep(results, measure, coverage, interval)
        content, pictures = sweep.content(), sweep.pictures
    else:
        image = MeasuredImage(sweeps.one_case(results))
        pictures = Pictures([image.data])
        case = ReportedCase(image, measure, coverage, interval).details(pictures)
        content = {"title": case["image"], "cases": [case]}
    content |= {"pictures": pictures.addresses, "percent": f"{100 * coverage:g}%"}
    save(file, _render(content).encode(errors="replace"))


def _render(content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page_parts"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["thousands"] = "{:,}".format
    folder = files(__package__) / "page_parts" / "scripts"
    script = '"use strict";\n' + "".join((folder / f"{n}.js").read_text("utf-8") for n in SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("page.html").render(
        content, script=script, digest=digest, meanings=FLAGS, colours=STATE_COLOURS
    )
