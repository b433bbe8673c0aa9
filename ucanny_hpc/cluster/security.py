"""Closing the ports that Dask opens.

Whoever reaches a scheduler or a worker can run code as its owner, and cluster nodes are shared.
So every party proves itself with a key made for one run, and the HTTP servers, which TLS does not
cover, listen on loopback and serve nothing.
"""

import os
from pathlib import Path

from distributed import Security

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
    roles = ("client", "scheduler", "worker")
    certificates = {f"tls_{role}_cert": str(path) for role in roles}
    keys = {f"tls_{role}_key": str(path) for role in roles}
    return Security(require_encryption=True, tls_ca_file=str(path), **certificates, **keys)
