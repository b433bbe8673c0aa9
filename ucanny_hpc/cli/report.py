"""ucanny report"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ucanny_hpc.cli.formats import CoverageOption, IntervalOption, MeasureOption, StoreArgument
from ucanny_hpc.terminal import printable


def report(
    store: StoreArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    measure: MeasureOption = "area",
    coverage: CoverageOption = 0.95,
    interval: IntervalOption = "symmetric",
) -> None:
    """Write the results as one self-contained HTML page."""
    from ucanny_hpc.api import opening

    opening.open(store).ucanny.report(output, measure, coverage=coverage, interval=interval)
    print(printable(f"Wrote {output}"), file=sys.stderr)
