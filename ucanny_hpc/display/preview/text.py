"""What a preview and a replay say."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ucanny_hpc.display.preview.overlay import Kind
from ucanny_hpc.outlines.describing import describe_edges, edge_names
from ucanny_hpc.settings.values import is_array
from ucanny_hpc.study.model import Study
from ucanny_hpc.terminal import count, first_few, printable


def typed_settings(study: Study) -> dict[str, Any]:
    """Return the settings that are not at their defaults, as a user could give them."""
    settings, typed = study.settings, study.settings.to_typed()
    arrays = {name: value for name, value in settings if is_array(value)}
    return {name: typed[name] for name in settings.changed()} | arrays


def study_file(study: Study, values: Mapping[str, Any], notes: list[str]) -> str:
    """Return TOML that gives these values, below comments on what was found."""
    comments = [*notes, *_describe_reference(study), *study.settings.remarks()]
    lines = [f"# {line}" for line in printable("\n".join(comments)).split("\n")]
    for name, value in values.items():
        if is_array(value):
            lines.append(f"# {name} was given as an array")
            continue
        text = json.dumps(value, ensure_ascii=False)
        text = "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
        lines.append(f"{name} = {text}" + "  # chosen automatically" * (name in study.automatic))
    return "\n".join(lines) + "\n"


def _describe_reference(study: Study) -> Iterator[str]:
    reference, settings = study.reference, study.settings
    cut, nested = np.count_nonzero(reference.cut), np.count_nonzero(reference.parent_layer)
    yield (
        f"{count(reference.layer_count, 'layer')}: {reference.layer_count - cut:,} measured"
        + f" ({nested:,} inside another)" * bool(nested)
        + f", {cut:,} cut by the frame or the mask."
    )
    dropped = ", ".join(f"{name} {number:,}" for name, number in reference.dropped.items())
    yield f"Regions dropped by each filter: {dropped}."
    if cut < reference.layer_count:
        areas = np.nanpercentile(reference.reference_area, [0, 50, 100])
        least, median, greatest = (f"{float(f'{area:.4g}'):,.10g}" for area in areas)
        units = study.area_units if settings.pixel_size else "pixels"
        yield f"Areas: {least} to {greatest} {units}, median {median}."
        names, whole = edge_names(reference.edge_model, reference.edge_encoded), ~reference.cut
        yield from filter(None, [describe_edges(names[whole], reference.edge_shift[whole])])
    elif "low" not in settings.method.unused:
        yield "If outlines have gaps, lower `low` and `high`, or raise `sigma` or `bridge`."
    yield f"Pixel size: {settings.pixel_size or 'none'} ({study.pixel_size_source})."


def describe_sample(
    sample: int, results: Mapping[str, np.ndarray], kinds: list[Kind], verdict: str
) -> str:
    draws = {name: results[name][0] for name in ("sigma", "low", "high", "scale")}
    drawn = ", ".join(f"{name} {value:.6g}" for name, value in draws.items() if not np.isnan(value))
    lines = [f"Sample {sample}: {drawn}"]
    for kind in kinds:
        line = f"{kind.numbers.size:>7,} {kind.name}"
        if kind.failed and kind.numbers.size:
            line += f": {first_few(kind.numbers)}"
        lines.append(line)
    return "\n".join([*lines, verdict]) + "\n"
