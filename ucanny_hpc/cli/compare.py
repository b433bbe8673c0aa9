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
) -> None:
    """Test whether two runs agree, layer by layer."""
    from ucanny_hpc.api import comparing
    from ucanny_hpc.display.tables import comparison_text

    table = comparing.compare(a, b, measure, margin=margin)
    show(table, format, partial(comparison_text, table))
