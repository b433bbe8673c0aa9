"""Write a store's objects for other programs."""

import os
from pathlib import Path
from typing import NamedTuple

from ucanny_hpc.api.comparing import Results, opened
from ucanny_hpc.errors import InputError
from ucanny_hpc.results import outline_files
from ucanny_hpc.results.choosing import Choice, Keep, Review
from ucanny_hpc.results.export import to_csv, to_xlsx
from ucanny_hpc.results.object_table import drawing, object_table
from ucanny_hpc.results.objects import MeasuredImage, measured_images, use_one_unit
from ucanny_hpc.results.saving import save
from ucanny_hpc.store.guard import spare_inputs, spare_inputs_of_all

# The byte-order mark tells Excel that the text is UTF-8.
TABLES = {".csv": lambda table: to_csv(table).encode("utf-8-sig"), ".xlsx": to_xlsx}
OUTLINES = {
    ".geojson": outline_files.to_geojson,
    ".zip": outline_files.to_rois,
    **dict.fromkeys((".tif", ".tiff"), outline_files.to_labels),
}


class Exported(NamedTuple):
    files: list[Path]
    notes: list[str]


def export(
    store: Results, output: str | os.PathLike[str], *, keep: Keep = None, review: Review = None
) -> Exported:
    """Write the objects' table or their outlines, and return the `files` and any `notes`.

    Args:
        store: A path, or what `open` returns.
        output: A table of all images (.csv, .xlsx), or outlines as GeoJSON (.geojson), ImageJ
            ROIs (.zip) or a label image (.tif). A sweep's outlines go into a folder, so that
            "rois.zip" becomes "rois/NAME.zip".
        keep: Conditions that an object must meet, such as "solidity > 0.9".
        review: CSV files of rejected objects, as the report saves them.

    >>> ucanny_hpc.export("cells.zarr", "rois.zip", keep="solidity > 0.9").files[0].name
    'rois.zip'
    """
    path = Path(output)
    if (ending := path.suffix.lower()) not in TABLES | OUTLINES:
        raise InputError(f"The name must end in {', '.join(TABLES | OUTLINES)}, unlike {output}.")
    results = opened(store)
    images, notes = measured_images(results)
    use_one_unit(images)
    choice = Choice(images, keep, review)
    notes += choice.notes
    if ending in TABLES:
        files = [spare_inputs(path, results, *choice.files)]
        save(files[0], TABLES[ending](object_table(images, choice).assign_attrs(notes=notes)))
    else:
        files = spare_inputs_of_all(_outline_files(path, images), results, *choice.files)
        for file, image in zip(files, images, strict=True):
            save(file, OUTLINES[ending](drawing(image, choice)))
    return Exported(files, notes)


def _outline_files(path: Path, images: list[MeasuredImage]) -> list[Path]:
    """A sweep's files take its images' names if those differ, so that `objects` pairs them."""
    if not images[0].case:
        return [path]
    stems = [image.source.stem for image in images]
    distinct = len({stem.casefold() for stem in stems}) == len(stems)
    names = stems if distinct else [image.case for image in images]
    return [path.with_suffix("") / (name + path.suffix) for name in names]
