"""The options and the output that the commands which show results share."""

import shutil
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ucanny_hpc.outlines.table import MEASURES

if TYPE_CHECKING:
    import xarray as xr


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


StoreArgument = Annotated[Path, typer.Argument(help="A store, or one case of a sweep: STORE/CASE.")]
FormatOption = Annotated[
    Format, typer.Option(help="A rounded table, or every column at full precision.")
]
MeasureOption = Annotated[str, typer.Option(help=f"One of: {', '.join(MEASURES)}.")]
CoverageOption = Annotated[float, typer.Option(help="Coverage probability of the interval.")]
IntervalOption = Annotated[str, typer.Option(help="symmetric or shortest.")]
KeepOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION",
        help="Keep only the objects that meet it, such as 'solidity > 0.9 and diameter > 2 um'.",
    ),
]
ReviewOption = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A CSV file of objects to leave out.")
]


def show(table: "xr.Dataset", format: Format, as_text: Callable[[int], str]) -> None:
    """Print rows for a program, with their notes on standard error, or text of a given width."""
    from ucanny_hpc.display import tables
    from ucanny_hpc.results import export

    if format == Format.TABLE:
        sys.stdout.write(as_text(max(shutil.get_terminal_size().columns, tables.WIDTH)))
        return
    sys.stdout.write(export.to_csv(table) if format == Format.CSV else export.to_json(table))
    conclusion = [table.attrs["conclusion"]] if "conclusion" in table.attrs else []
    if remarks := tables.paragraphs([*table.attrs["notes"], *conclusion]):
        print(remarks, file=sys.stderr)
