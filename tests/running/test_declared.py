"""pyproject.toml declares what the package imports, and bounds what it uses from the inside."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOR_USERS = [
    Requirement(line)
    for group, lines in ({"": PROJECT["dependencies"]} | PROJECT["optional-dependencies"]).items()
    for line in lines
    if group not in ("test", "lint", "train")
]


def imported():
    for file in (ROOT / "ucanny_hpc").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_import_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in FOR_USERS}
    providers = packages_distributions()
    for module in set(imported()) - sys.stdlib_module_names:
        assert declared & set(map(canonicalize_name, providers.get(module, [module]))), module


def test_versions_are_bounded():
    used_inside = {"numba", "numba-cuda", "llvmlite", "distributed", "dask-jobqueue", "xarray"}
    for requirement in FOR_USERS:
        operators = {specifier.operator for specifier in requirement.specifier}
        assert ">=" in operators or requirement.name == "ucanny_hpc", requirement
        assert "<" in operators or requirement.name not in used_inside, requirement
