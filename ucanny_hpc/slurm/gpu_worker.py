"""A Dask preload that shares out a job's GPUs among its worker processes."""

from distributed import Worker

from ucanny_hpc.execution.gpus import GpuThreadPoolExecutor


def dask_setup(worker: Worker) -> None:
    # Several processes of a job are named NAME-0, NAME-1 and so on, also after a restart.
    position = str(worker.name).partition("-")[2]
    worker.executors["default"] = GpuThreadPoolExecutor([int(position or 0)])
