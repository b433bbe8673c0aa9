"""`ucanny submit`: queue a whole run on a SLURM cluster."""

import shlex
import sys
from typing import Any

from ucanny_hpc.cli.options import DryRun, Output, Overwrite, Source, with_settings
from ucanny_hpc.cli.run import exit_when_stopped
from ucanny_hpc.terminal import printable


@with_settings
def submit(
    source: Source,
    output: Output,
    settings: dict[str, Any],
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
) -> None:
    """Queue a run on a SLURM cluster, so that you can log out.

    It needs --cluster, and prints the id of the driver's job. The same command resumes a run.
    """
    with exit_when_stopped():
        from ucanny_hpc.settings.files import load

        plan = load(source, settings)
        if dry_run:
            from ucanny_hpc.api.estimating import describe_plan

            print(printable(describe_plan(plan, output)))
            return
        from ucanny_hpc.slurm import submitting

        job_id = submitting.submit(plan, output, overwrite=overwrite)
    print(f"Submitted job {job_id}")
    follow = f"ucanny status {shlex.quote(str(output))}"
    print(printable(f"You can log out. Follow it with: {follow}"), file=sys.stderr)
