"""A store has one driver, also where flock is local to a node or absent."""

import errno
import fcntl
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_runs import run

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.store import lock
from ucanny_hpc.store.folder import claim, is_claimed, state_folder


@pytest.fixture(params=["local to a node", "absent"], autouse=True)
def file_system(request, monkeypatch):
    """No lock is seen by another, and no two looks come from the same node."""

    def flock(file, operation):
        if request.param == "absent":
            raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(socket, "gethostname", lambda: os.urandom(8).hex())
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.05)


def lost_driver(store, age):
    state_folder(store).mkdir(parents=True)
    file = state_folder(store) / "lock-lost"
    file.write_text("a lost node")
    os.utime(file, (time.time() - age,) * 2)


def test_a_live_driver_is_seen_and_left_alone(discs, tmp_path):
    store = tmp_path / "a.zarr"
    run(discs, store)
    with claim(store):
        assert ucanny_hpc.status(store).running
        with pytest.raises(InputError, match="Another run is writing"), claim(store, wait=0):
            pass
        assert ucanny_hpc.status(store).running
    assert not ucanny_hpc.status(store).running


@pytest.mark.parametrize("error", [-200, 200])
def test_a_wrong_clock_does_not_kill_a_driver(tmp_path, monkeypatch, error):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + error)
    with claim(tmp_path), pytest.raises(InputError, match="Another run"), claim(tmp_path, wait=0):
        pass


def test_a_silent_driver_is_succeeded(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "SILENCE_SECONDS", 0.5)
    lost_driver(tmp_path / "a.zarr", age=1)
    assert not is_claimed(tmp_path / "a.zarr")
    with claim(tmp_path / "a.zarr", wait=0) as state:
        assert len(list(state.iterdir())) == 1


def test_one_that_is_long_dead_is_not_waited_for(tmp_path, caplog):
    lost_driver(tmp_path / "a.zarr", age=3600)
    with claim(tmp_path / "a.zarr", wait=0):
        assert "Waiting" not in caplog.text


def test_drivers_that_come_together_take_turns(tmp_path):
    lost_driver(tmp_path / "a.zarr", age=3600)
    (tmp_path / "a.zarr/notes.txt").touch()
    together, holders = threading.Barrier(6), []

    def take_turn(number):
        together.wait()
        with claim(tmp_path / "a.zarr", wait=60):
            holders.append(number)
            time.sleep(0.02)
            return holders.pop() == number and not holders

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(take_turn, range(6)))
