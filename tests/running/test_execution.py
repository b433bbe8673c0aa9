import asyncio
import contextlib
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
from small_runs import SETTINGS, files, outcome_of, plain, run

import ucanny_hpc
from ucanny_hpc.errors import RunError
from ucanny_hpc.execution import chunking, tasks, window
from ucanny_hpc.execution.backend import Backend
from ucanny_hpc.execution.local import local_backend
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.schema import bytes_per_sample
from ucanny_hpc.study.prepare import prepare


@pytest.fixture
def expected(discs, tmp_path):
    return run(discs, tmp_path / "expected.zarr").load()


def supervised(supervise):
    @contextlib.contextmanager
    def backend(state):
        with local_backend(2) as local:
            yield Backend(local.client, lambda finished: supervise(local.client, finished), "Logs.")

    return backend


@pytest.mark.parametrize(("chunk_size", "workers"), [(1, 3), (7, 1), (50, 2), (999, 1), (None, 4)])
def test_chunks_and_workers_change_no_bit(discs, tmp_path, expected, chunk_size, workers):
    run(discs, tmp_path / "a.zarr", chunk_size=chunk_size, workers=workers)
    xr.testing.assert_identical(plain(tmp_path / "a.zarr"), expected)


def test_a_finished_store_is_not_touched(discs, tmp_path):
    store = tmp_path / "a.zarr"
    assert outcome_of(discs, store).tasks == 5
    before = files(store)
    assert outcome_of(discs, store, chunk_size=3, workers=1).tasks == 0
    assert files(store) == before


@pytest.mark.parametrize(("first", "chunk_size"), [(20, 10), (13, 10), (3, 40), (27, 64)])
def test_extending_computes_only_the_new_samples(discs, tmp_path, expected, first, chunk_size):
    store = tmp_path / "a.zarr"
    run(discs, store, samples=first, chunk_size=chunk_size)
    assert outcome_of(discs, store).computed_samples == 50 - first
    xr.testing.assert_identical(plain(store), expected)
    xr.testing.assert_identical(xr.open_zarr(store, consolidated=False), expected)


def test_an_extension_that_was_cut_short_is_finished(discs, tmp_path, expected, monkeypatch):
    store = tmp_path / "a.zarr"
    run(discs, store, samples=13)
    with monkeypatch.context() as patch:
        patch.setattr(Case, "restore_array_metadata", lambda case: None)
        Case.open(store).extended(50)
    assert outcome_of(discs, store).computed_samples == 37
    xr.testing.assert_identical(xr.open_zarr(store, consolidated=False), expected)


def test_asking_for_fewer_samples_loses_nothing_and_computes_no_more(discs, tmp_path, expected):
    store = tmp_path / "a.zarr"
    run(discs, store)
    xr.testing.assert_identical(run(discs, store, samples=5), expected)
    Case.open(store).extended(10_000)
    assert outcome_of(discs, store, samples=65).computed_samples == 20


def test_pasting_the_resolved_settings_resumes_the_same_study(discs, tmp_path, ucanny):
    np.save(tmp_path / "discs.npy", discs + np.random.default_rng(0).normal(0, 4, discs.shape))
    arguments = ("-o", tmp_path / "a.zarr", "--samples", 20)
    _, _, errors = ucanny("run", tmp_path / "discs.npy", *arguments)
    chosen = [line for line in errors.splitlines() if line.startswith("  ")]
    assert any(line.startswith("  sigma = ") for line in chosen)
    (tmp_path / "study.toml").write_text("\n".join(['image = "discs.npy"', *chosen]))
    status, _, errors = ucanny("run", tmp_path / "study.toml", *arguments)
    assert status == 0
    assert ", 0 computed" in errors


def test_a_callers_client_is_used_and_left_open(discs, tmp_path, expected):
    with local_backend(2) as backend:
        data = run(discs, tmp_path / "a.zarr", client=backend.client)
        assert (
            backend.client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1]
            == 5
        )
    xr.testing.assert_identical(data, expected)


def test_a_worker_elsewhere_reads_the_image_once(discs, tmp_path, expected, monkeypatch):
    reads, read_study, load_case = [], Case.read_study, tasks.load_case
    monkeypatch.setattr(Case, "read_study", lambda case: reads.append(1) or read_study(case))
    monkeypatch.setattr(
        tasks, "load_case", lambda permit, name, study=None: load_case(permit, name)
    )
    xr.testing.assert_identical(run(discs, tmp_path / "a.zarr", chunk_size=2), expected)
    assert len(reads) == 1


def test_it_runs_inside_an_event_loop_and_outside_the_main_thread(discs, tmp_path, expected):
    async def notebook_cell():
        return run(discs, tmp_path / "a.zarr"), await asyncio.to_thread(
            run, discs, tmp_path / "b.zarr"
        )

    for data in asyncio.run(notebook_cell()):
        xr.testing.assert_identical(data, expected)


def test_a_local_run_imports_from_no_shared_folder():
    before = list(sys.path)
    with local_backend(1):
        for folder in set(sys.path) - set(before):
            assert any(p.stat().st_mode & 0o777 == 0o700 for p in Path(folder).parents[:2])
    assert sys.path == before


def test_a_local_run_opens_no_port():
    before = set(psutil.Process().net_connections("inet"))
    with local_backend(2) as backend:
        assert backend.client.submit(abs, -1).result() == 1
        assert set(psutil.Process().net_connections("inet")) <= before


@pytest.mark.parametrize("workers", [1, 3])
def test_as_many_tasks_run_at_once_as_there_are_workers(discs, tmp_path, monkeypatch, workers):
    barrier, threads, finish = (
        threading.Barrier(workers, timeout=20),
        set(),
        tasks.ChunkWriter.finish,
    )

    def finish_together(writer):
        threads.add(threading.get_ident())
        barrier.wait()
        finish(writer)

    monkeypatch.setattr(tasks.ChunkWriter, "finish", finish_together)
    run(discs, tmp_path / "a.zarr", samples=60, workers=workers)
    assert len(threads) == workers


def test_the_driver_holds_a_bounded_number_of_futures(discs, tmp_path, monkeypatch):
    monkeypatch.setattr(window, "SUPERVISE_SECONDS", 0.002)
    held = []
    backend = supervised(lambda client, finished: held.append(len(client.futures)))
    assert outcome_of(discs, tmp_path / "a.zarr", chunk_size=1, backend=backend).tasks == 50
    assert 0 < max(held) <= 2 * 2 * window.TASKS_PER_THREAD


def test_a_supervisor_can_end_the_run_and_a_successor_finish_it(
    discs, tmp_path, expected, monkeypatch
):
    monkeypatch.setattr(window, "SUPERVISE_SECONDS", 0)

    def hand_over(client, finished):
        if finished >= 5:
            raise TimeoutError

    store = tmp_path / "a.zarr"
    with pytest.raises(TimeoutError):
        outcome_of(discs, store, chunk_size=1, backend=supervised(hand_over))
    assert 0 < outcome_of(discs, store).tasks <= 45
    xr.testing.assert_identical(plain(store), expected)


def test_a_failing_task_fails_the_run_with_its_cause(discs, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks.Trials, "run", lambda *arguments, **options: 1 / 0)
    with pytest.raises(RunError, match=r"ZeroDivisionError.*Logs\."):
        outcome_of(discs, tmp_path / "a.zarr", backend=supervised(lambda *arguments: None))
    assert ucanny_hpc.status(tmp_path / "a.zarr").done == 0


def study_of_size(discs, side, layers, **settings):
    study = prepare(discs, Settings(**SETTINGS | {"chunk_size": None} | settings))
    reference = type(study.reference)(**vars(study.reference) | {"ids": np.arange(1, layers + 1)})
    image = np.broadcast_to(np.uint8(0), (side, side))
    return type(study)(**vars(study) | {"image": image, "reference": reference})


@pytest.mark.parametrize("keep_labels", [0, 100, "all"])
@pytest.mark.parametrize(
    ("side", "layers", "samples"),
    [(57, 1, 10**9), (57, 0, 1), (512, 100, 1000), (2048, 20_000, 10**6), (10_000, 20_000, 100)],
)
def test_chunks_are_bounded_and_aligned(discs, side, layers, samples, keep_labels):
    study = study_of_size(discs, side, layers, samples=samples, keep_labels=keep_labels)
    chunks = chunking.choose_chunking(study, chunking.tasks_per_case(cores=4, cases=1))
    assert chunks.samples * bytes_per_sample(study) <= chunking.MAX_CHUNK_BYTES
    assert samples / chunks.samples <= chunking.MAX_CHUNKS
    assert samples == 1 or samples / chunks.samples >= 8
    kept_in_first_chunk = keep_labels != "all" and keep_labels <= chunks.samples
    assert kept_in_first_chunk or chunks.samples % chunks.kept_samples == 0
