"""`ucanny budget`: which inputs each layer's uncertainty comes from."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ucanny_hpc.cli.formats import Format, FormatOption, show
from ucanny_hpc.cli.options import DryRun, Overwrite, Quiet, with_settings
from ucanny_hpc.cli.run import compute
from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import user_path


@with_settings
def budget(
    source: Annotated[
        str,
        typer.Argument(
            metavar="IMAGE|STUDY.toml|STORE",
            help="What to measure or, without --output, a store that holds a budget.",
        ),
    ],
    settings: dict[str, Any],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="STORE", help="The Zarr store for the results."),
    ] = None,
    format: FormatOption = Format.TABLE,
    measure: Annotated[str, typer.Option(help="area or pixel_area.")] = "area",
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    quiet: Quiet = False,
) -> None:
    """Print each input's share of each layer's variance.

    The inputs are pixel noise, blur, thresholds, scale and model error. A sample costs up to 12
    times what it does in `ucanny run`. The same command resumes a run that was stopped.
    """
    from ucanny_hpc.api import opening
    from ucanny_hpc.display.tables import budget_text
    from ucanny_hpc.results.budget import as_rows, check_measure

    def print_budget(store: Path) -> None:
        table = opening.open(store).ucanny.budget(measure)
        show(as_rows(table), format, lambda width: budget_text(table, width))

    check_measure(measure)
    if output is not None:
        settings = settings | {"budget": True}
        compute(source, output, settings, overwrite, dry_run, quiet, print_budget)
    elif settings or overwrite or dry_run or not user_path(source).is_dir():
        raise InputError(
            "To compute a budget, name its store with --output. To print one again, give the "
            "store alone."
        )
    else:
        print_budget(Path(source))
