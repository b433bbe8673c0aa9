"""ucanny compare"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ucanny_hpc.cli.formats import Format, FormatOption, MeasureOption, StoreArgument, show


def compare(
    a: StoreArgument,
    b: Annotated[Path, typer.Argument(help="The store or case to set against it.")],
    format: FormatOption = Format.TABLE,
    measure: MeasureOption = "area",
    margin: Annotated[
        str,
        typer.Option(
            help="The largest difference of estimates that does not matter: a multiple of u, "
            "a percentage such as 1%, or a number in the units of A."
        ),
    ] = "0.2u",
    same_objects: Annotated[
        bool,
        typer.Option(
            "--same-objects",
            help="The images differ, but show the same objects in the same places.",
        ),
    ] = False,
) -> None:
    """Test whether two runs of one image agree, object by object."""
    from ucanny_hpc.api import comparing
    from ucanny_hpc.display.tables import comparison_text

    table = comparing.compare(a, b, measure, margin=margin, same_objects=same_objects)
    show(table, format, partial(comparison_text, table))
