"""`ucanny allocation`: one task of a run that lives in a single SLURM allocation."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ucanny_hpc.cli.options import Output, Overwrite, Source, with_settings
from ucanny_hpc.cli.run import exit_when_stopped, report


@with_settings
def allocation(
    source: Source,
    output: Output,
    private_folder: Annotated[
        Path, typer.Option(metavar="FOLDER", help="A new folder of your own that all nodes see.")
    ],
    settings: dict[str, Any],
    interface: Annotated[
        str | None, typer.Option(metavar="NAME", help="A network that all nodes have, such as ib0.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run under srun, in one allocation. slurm/allocation.sbatch calls this."""
    from ucanny_hpc.slurm import allocation as tasks

    if not tasks.is_driver():
        tasks.serve(private_folder, interface)
        return
    with exit_when_stopped():
        from ucanny_hpc.execution.executing import execute
        from ucanny_hpc.settings.files import load

        plan = load(source, settings)
        with tasks.drive(private_folder, on_gpu=plan.settings.on_gpu) as site:
            outcome = execute(plan, output, site, overwrite=overwrite)
        report(outcome, output)
