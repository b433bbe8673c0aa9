"""ucanny summary"""

from typing import Annotated

import typer

from ucanny_hpc.cli.formats import (
    CoverageOption,
    Format,
    FormatOption,
    IntervalOption,
    StoreArgument,
    show,
)
from ucanny_hpc.outlines.table import MEASURES


def summary(
    store: StoreArgument,
    format: FormatOption = Format.TABLE,
    measure: Annotated[str, typer.Option(help=f"all, or one of: {', '.join(MEASURES)}.")] = "area",
    coverage: CoverageOption = 0.95,
    interval: IntervalOption = "symmetric",
    population: Annotated[
        bool,
        typer.Option(
            "--population", help="Give count, total area and diameters in place of the layers."
        ),
    ] = False,
) -> None:
    """Print each layer's estimate, uncertainty and interval."""
    from ucanny_hpc.api import opening
    from ucanny_hpc.display.tables import overview_text, summary_text

    results = opening.open(store).ucanny
    options = {"coverage": coverage, "interval": interval}
    table = results.population(**options) if population else results.summary(measure, **options)

    def as_text(width: int) -> str:
        if table.attrs.get("measure") == "all":
            return overview_text(table, width)
        of_one_study = table.sizes.get("layer", 0) > 0
        return summary_text(table, results.population(**options) if of_one_study else None, width)

    show(table, format, as_text)
