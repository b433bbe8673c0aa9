"""ucanny export"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ucanny_hpc.cli.formats import KeepOption, ReviewOption, StoreArgument
from ucanny_hpc.terminal import count, printable


def export(
    store: StoreArgument,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A table (.csv, .xlsx), GeoJSON (.geojson), ImageJ ROIs (.zip) or labels (.tif).",
        ),
    ],
    keep: KeepOption = None,
    review: ReviewOption = None,
) -> None:
    """Write the objects' table, or their outlines for Fiji, napari or QuPath.

    A sweep's outlines go into a folder, with a file for each image.
    """
    from ucanny_hpc.api import exporting

    files, notes = exporting.export(store, output, keep=keep, review=review)
    written = files[0] if len(files) == 1 else f"{count(len(files), 'file')} in {files[0].parent}"
    print(printable("\n".join([*notes, f"Wrote {written}"])), file=sys.stderr)
