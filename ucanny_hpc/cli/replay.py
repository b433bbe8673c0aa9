"""`ucanny replay`: see one sample of a run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ucanny_hpc.cli.formats import StoreArgument
from ucanny_hpc.cli.preview import PictureOption, ZoomOption
from ucanny_hpc.terminal import printable


def replay(
    store: StoreArgument,
    sample: Annotated[str, typer.Option(metavar="NUMBER", help="The sample, counted from 0.")],
    output: PictureOption = Path("sample.png"),
    zoom: ZoomOption = None,
    segmenter: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="The store's segmenter, if it has one."),
    ] = None,
) -> None:
    """Compute one sample again, and draw its outlines and stages.

    It needs only the store, and prints what became of each layer.
    """
    from ucanny_hpc.api import replaying

    sys.stdout.write(replaying.replay(store, sample, output, zoom=zoom, segmenter=segmenter).text)
    print(printable(f"Wrote {output}"), file=sys.stderr)
