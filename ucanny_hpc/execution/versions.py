"""Refusing a worker whose software could compute other bits than the driver's."""

import socket
import sys
from importlib import metadata

import ucanny_hpc
from ucanny_hpc.errors import RunError
from ucanny_hpc.study.model import METHOD_VERSION

_LIBRARIES = ("numpy", "scipy", "numba", "zarr", "dask", "distributed")


def versions() -> dict[str, str]:
    found = {
        "ucanny_hpc": ucanny_hpc.__version__,
        "its method": str(METHOD_VERSION),  # a checkout can change while its version stays
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
    }
    for library in _LIBRARIES:
        try:
            found[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            found[library] = "missing"
    return found


def require_versions(expected: dict[str, str]) -> None:
    """Raise RunError unless this process has the driver's versions."""
    differences = [
        f"{name} is {version} here and {expected.get(name)} on the driver"
        for name, version in versions().items()
        if version != expected.get(name)
    ]
    if differences:
        raise RunError(
            f"The worker on {socket.gethostname()} is refused, as it has another version: "
            f"{'; '.join(differences)}. It runs {sys.executable}; give it the driver's environment."
        )
