"""Look at the reference of a study before running it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ucanny_hpc.display.preview.figure import draw_figure
from ucanny_hpc.display.preview.overlay import reference_kinds
from ucanny_hpc.display.preview.picture import Picture, picture_file, write_picture
from ucanny_hpc.display.preview.sheet import MOST_CASES, ContactSheet
from ucanny_hpc.display.preview.text import study_file, typed_settings
from ucanny_hpc.display.preview.window import choose_window
from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import suggest
from ucanny_hpc.settings.files import load
from ucanny_hpc.settings.sweep import Case, Plan
from ucanny_hpc.study.model import Study
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.terminal import count
from ucanny_hpc.trials.runner import Trials


def preview(
    image: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    zoom: Any = None,
    case: str | None = None,
    **settings: Any,
) -> Picture:
    """Draw the numbered layers that `run` would measure, and each stage that led to them.

    Args:
        image: As for `run`. A sweep is drawn as a contact sheet, with its first case's settings.
        output: A PNG, PDF or SVG file for the picture.
        zoom: The part whose stages are shown: a layer's number, or "top:bottom, left:right".
        case: The one case of a sweep to show in full.
        **settings: Those of `run`.

    >>> seen = ucanny_hpc.preview("cells.tif", "preview.png", min_area=50)
    >>> data = ucanny_hpc.run("cells.tif", "large.zarr", **seen.settings)
    """
    plan = load(image, settings)
    file = None if output is None else picture_file(output, plan)
    if len(plan.cases) > 1 and case is None and zoom is None:
        figure, chosen, study, notes = _contact_sheet(plan)
    else:
        chosen, notes = _choose_case(plan, case), []
        study = prepare(chosen.source, chosen.settings)
        kinds = reference_kinds(study.reference)
        window = choose_window(study, zoom, kinds[0].numbers)
        heading = ", case ".join(filter(None, [Path(study.source).name, chosen.name]))
        stages = Trials(study).stages(None, window)
        figure = draw_figure(study, stages, window, kinds, heading, "Image")
    if file:
        write_picture(figure, file)

    values = typed_settings(study)
    if chosen.settings.pixel_size is None:
        values.pop("pixel_size", None)  # so that each image of a study keeps its own
    notes += [f"Case {chosen.name}, of {count(len(plan.cases), 'case')}."] * plan.is_sweep
    source = str(chosen.source) if isinstance(chosen.source, Path) else chosen.source
    text = study_file(study, {"image": source, **values}, notes)
    return Picture(figure, text, values, lambda: Trials(study).stages(None))


def _contact_sheet(plan: Plan) -> tuple[Figure, Case, Study, list[str]]:
    """Return the sheet, the first case that can be measured with its study, and a line on each."""
    shown = min(len(plan.cases), MOST_CASES)
    sheet, notes, first = ContactSheet(shown), [], None
    for position in np.linspace(0, len(plan.cases) - 1, shown).round().astype(int):
        case = plan.cases[position]
        try:
            study = prepare(case.source, case.settings)
        except InputError as error:
            notes.append(f"{case.name}: {sheet.add(case.name, str(error))}. {error}")
        else:
            notes.append(f"{case.name}: {sheet.add(case.name, study)}.")
            first = first or (case, study)
    if first is None:
        raise InputError(notes[0])
    notes.append(f"The sheet shows {shown:,} cases. For the stages of any, use --case NAME.")
    return sheet.figure, *first, notes


def _choose_case(plan: Plan, name: str | None) -> Case:
    cases = {case.name: case for case in plan.cases}
    if name is None:
        return plan.cases[0]
    if name not in cases:
        cure = suggest(name, cases) if plan.is_sweep else "This study is no sweep."
        raise InputError(f"There is no case {name!r}. {cure}")
    return cases[name]
