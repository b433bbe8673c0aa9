"""`ucanny run`: compute a study, then print its summary."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ucanny_hpc.cli.options import DryRun, Output, Overwrite, Quiet, Source, with_settings
from ucanny_hpc.cli.summary import summary
from ucanny_hpc.errors import RunError
from ucanny_hpc.execution.signals import Stopped, stop_on_signals
from ucanny_hpc.terminal import count, printable

if TYPE_CHECKING:
    from ucanny_hpc.execution.driver import Outcome


@with_settings
def run(
    source: Source,
    output: Output,
    settings: dict[str, Any],
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    quiet: Quiet = False,
) -> None:
    """Measure every object's area, with its uncertainty.

    The same command resumes a run that was stopped. Flags override a study file.
    """
    compute(source, output, settings, overwrite, dry_run, quiet)


def compute(
    source: str | list[str],
    output: Path,
    settings: dict[str, Any],
    overwrite: bool,
    dry_run: bool,
    quiet: bool,
    show: Callable[[Path], None] = summary,
) -> None:
    """Run a study and `show` its store, or print what it would cost."""
    with exit_when_stopped():
        from ucanny_hpc.settings.files import load

        plan = load(source, settings)
        if dry_run:
            from ucanny_hpc.api.estimating import describe_plan

            print(printable(describe_plan(plan, output)))
        else:
            from ucanny_hpc.api.running import choose_site
            from ucanny_hpc.execution.executing import execute

            site = choose_site(plan)
            report(execute(plan, output, site, overwrite=overwrite, quiet=quiet), output, show)


@contextlib.contextmanager
def exit_when_stopped() -> Iterator[None]:
    """End on Ctrl-C or SIGTERM with a word on resuming, and the shell's status for that signal."""
    try:
        with stop_on_signals():
            yield
    except Stopped as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(128 + stop.signal_number) from None


def report(outcome: "Outcome", store: Path, show: Callable[[Path], None] = summary) -> None:
    """Print the summary of a run, and fail if some case of it did."""
    show(store)
    if outcome.failed:
        lines = [f"  {name}: {message}" for name, message in outcome.failed.items()]
        headline = (
            f"{count(len(lines), 'case')} failed, and the rest are finished. "
            "The same command tries the failed ones again."
        )
        raise RunError("\n".join([headline, *lines]))
