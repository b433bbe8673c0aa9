"""A connection that breaks leaves the others alone. Python 3.13 and later can show the fault."""

import contextlib
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from ucanny_hpc.execution.security import read_key, write_key


@pytest.fixture
def connect(tmp_path):
    write_key(tmp_path / "key.pem")
    security = read_key(tmp_path / "key.pem")
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]

    def connect():
        ours, theirs = socket.socketpair()
        peer = threads.submit(client.wrap_socket, theirs)
        near = stack.enter_context(server.wrap_socket(ours, server_side=True))
        near.setblocking(False)
        return near, stack.enter_context(peer.result())

    with ThreadPoolExecutor(1) as threads, contextlib.ExitStack() as stack:
        yield connect


def test_a_lost_peer_breaks_only_its_own_connection(connect):
    (sound, _), (broken, lost) = connect(), connect()
    lost.close()
    with pytest.raises(OSError):
        broken.send(b"anyone there?")
    with pytest.raises(ssl.SSLWantReadError):
        sound.recv(1)
