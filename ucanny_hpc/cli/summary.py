"""ucanny summary"""

from typing import Annotated

import typer

from ucanny_hpc.cli.formats import (
    CoverageOption,
    Format,
    FormatOption,
    IntervalOption,
    MeasureOption,
    StoreArgument,
    show,
)


def summary(
    store: StoreArgument,
    format: FormatOption = Format.TABLE,
    measure: MeasureOption = "area",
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
    from ucanny_hpc.display.tables import summary_text

    results = opening.open(store).ucanny
    options = {"coverage": coverage, "interval": interval}
    table = results.population(**options) if population else results.summary(measure, **options)

    def as_text(width: int) -> str:
        of_one_study = table.sizes.get("layer", 0) > 0
        return summary_text(table, results.population(**options) if of_one_study else None, width)

    show(table, format, as_text)
