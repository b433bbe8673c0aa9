"""Arguments that commands share, and a flag for every setting."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ucanny_hpc.settings.settings import Settings

Source = Annotated[
    list[str],
    typer.Argument(
        metavar="IMAGE...|FOLDER|STUDY.toml",
        help="One or more images, folders or quoted globs, or a study file.",
    ),
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="STORE", help="The Zarr store for the results.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the store instead of resuming it.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the cases and their cost, and write nothing.")
]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each setting, and pass it those that were typed as `settings`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        typed = {name: arguments.pop(name) for name in Settings.model_fields}
        if isinstance(source := arguments["source"], list) and len(source) == 1:
            arguments["source"] = source[0]  # a list, even of one, would make a sweep
        command(**arguments, settings={k: value for k, value in typed.items() if value is not None})

    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "settings"]
    parameters = [*own, *map(_flag, Settings.model_fields)]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _flag(name: str) -> inspect.Parameter:
    """Values stay text, which Settings reads as it does a study file's."""
    field = Settings.model_fields[name]
    is_switch = isinstance(field.default, bool)
    default = "" if field.default is None or is_switch else f"  [default: {field.default}]"
    option = typer.Option(
        help=f"{field.description}{default}",
        metavar=None if is_switch else "VALUE",
        show_default=False,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[(bool if is_switch else str) | None, option],
    )
