"""Keeps one broken TLS connection from breaking the others of its thread. Also a Dask preload.

From Python 3.13, a system error can stay in OpenSSL's queue, and is then raised by the next read
on any socket (CPython's issue 148594). So a worker that left could end the whole run.
"""

import contextlib
import ssl
from collections.abc import Callable
from typing import Any

_SPARE_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _clearing_errors(method: Callable[..., Any]) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                with contextlib.suppress(ssl.SSLError):
                    _SPARE_CONTEXT.set_ciphers("no such cipher")  # failing, it empties the queue
            raise

    return call


class _Socket(ssl.SSLSocket):
    read = _clearing_errors(ssl.SSLSocket.read)
    send = _clearing_errors(ssl.SSLSocket.send)
    do_handshake = _clearing_errors(ssl.SSLSocket.do_handshake)


def isolate_errors() -> None:
    ssl.SSLContext.sslsocket_class = _Socket


def dask_setup(server: object) -> None:
    isolate_errors()
