"""ucanny sizes"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ucanny_hpc.cli.formats import (
    CoverageOption,
    Format,
    FormatOption,
    KeepOption,
    MeasureOption,
    ReviewOption,
    show,
)
from ucanny_hpc.terminal import printable


def sizes(
    stores: Annotated[
        list[Path],
        typer.Argument(metavar="STORE...", help="A store. Any more are compared with the first."),
    ],
    measure: MeasureOption = "diameter",
    weight: Annotated[str, typer.Option(help="number or volume.")] = "number",
    below: Annotated[
        list[str] | None,
        typer.Option(metavar="SIZE", help="Add the share below a size, such as '5 um'."),
    ] = None,
    keep: KeepOption = None,
    review: ReviewOption = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="Compare groups: folder, image, a swept setting or FILE.csv:COLUMN."
        ),
    ] = None,
    pool: Annotated[
        bool, typer.Option("--pool", help="Take the images of several stores together.")
    ] = False,
    coverage: CoverageOption = 0.95,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the distribution, as .png, .pdf or .svg."),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Pool images into a size distribution, or compare specimens."""
    from ucanny_hpc.api import sizing
    from ucanny_hpc.display.tables import sizes_text

    table = sizing.sizes(
        *stores,
        measure=measure,
        weight=weight,
        below=below,
        keep=keep,
        review=review,
        by=by,
        pool=pool,
        coverage=coverage,
        plot=plot,
    )
    show(table, format, partial(sizes_text, table))
    if plot:
        print(printable(f"Wrote {plot}"), file=sys.stderr)
