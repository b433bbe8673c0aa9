"""`ucanny preview`: see what would be measured."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ucanny_hpc.cli.options import Source, with_settings
from ucanny_hpc.terminal import printable

PictureOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The picture: .png, .pdf or .svg.")
]
ZoomOption = Annotated[
    str | None,
    typer.Option(
        metavar="LAYER|PART",
        help="Show the stages around one layer, or in top:bottom,left:right. Unlike --crop, it "
        "changes no result.",
    ),
]


@with_settings
def preview(
    source: Source,
    settings: dict[str, Any],
    output: PictureOption = Path("preview.png"),
    zoom: ZoomOption = None,
    case: Annotated[
        str | None, typer.Option(metavar="NAME", help="One case of a sweep, not a contact sheet.")
    ] = None,
) -> None:
    """Draw the numbered outlines and each stage of Canny.

    It prints what was found, and the settings as a study file that `run` takes.
    """
    from ucanny_hpc.api import previewing

    sys.stdout.write(previewing.preview(source, output, zoom=zoom, case=case, **settings).text)
    print(printable(f"Wrote {output}"), file=sys.stderr)
