"""Closing the ports that Dask opens.

Whoever reaches a scheduler or a worker can run code as its owner, and cluster nodes are shared.
So every party proves itself with a key made for one run, and the HTTP servers, which TLS does not
cover, listen on loopback and serve nothing.
"""

import os
import socket
from pathlib import Path
from typing import Any

from distributed import Security
from distributed.utils import get_ip_interface

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.tls import isolate_errors

ANY_LOOPBACK_PORT = "127.0.0.1:0"
NO_HTTP_ROUTES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


def write_key(path: Path) -> None:
    """Make a certificate and its private key, in one file that only its owner can read."""
    security = Security.temporary()
    partial = path.with_suffix(".partial")
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(security.tls_ca_file + security.tls_client_key)
    partial.replace(path)


def read_key(path: Path) -> Security:
    """Mutual TLS that accepts only the holders of this file."""
    isolate_errors()
    roles = ("client", "scheduler", "worker")
    certificates = {f"tls_{role}_cert": str(path) for role in roles}
    keys = {f"tls_{role}_key": str(path) for role in roles}
    return Security(require_encryption=True, tls_ca_file=str(path), **certificates, **keys)


def server_options(key: Path, interface: str | None) -> dict[str, Any]:
    """Options for a scheduler or a worker: TLS on one address, and HTTP on loopback.

    The default address is the host name's. Dask's own would be the one facing the internet.
    """
    try:
        host = get_ip_interface(interface) if interface else socket.gethostname()
    except ValueError as error:
        raise InputError(f"{error}. Correct `interface`.") from None
    return {
        "protocol": "tls",
        "security": read_key(key),
        "host": host,
        "port": 0,
        "dashboard": False,
        "dashboard_address": ANY_LOOPBACK_PORT,
    }
