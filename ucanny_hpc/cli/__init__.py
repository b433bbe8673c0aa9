"""The `ucanny` command. Each subcommand is the function of its name in the module of its name."""

import importlib
import io
import sys
from typing import Annotated

import typer

from ucanny_hpc.errors import InputError, UcannyError
from ucanny_hpc.terminal import printable

COMMANDS = (
    "preview",
    "run",
    "submit",
    "status",
    "summary",
    "sizes",
    "compare",
    "budget",
    "report",
    "export",
    "replay",
    "allocation",
)
OUT_OF_MEMORY = (
    "This machine ran out of memory. Finished samples are kept. Use fewer --workers, --crop or "
    "--rebin the image, or run where there is more memory."
)


def _show_version(asked: bool) -> None:
    if asked:
        print("ucanny", importlib.import_module("ucanny_hpc").__version__)
        raise typer.Exit


def _ucanny(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure the objects in an image, with the uncertainty of each area.

    Start with: ucanny run IMAGE -o results.zarr
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_ucanny)
    for name in COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and end a foreseen failure with its message and exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale lacks
    try:
        build_app()(arguments, prog_name="ucanny")
    except UcannyError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        print(f"Error: {OUT_OF_MEMORY}", file=sys.stderr)
        sys.exit(1)
