"""The Dask graph: tasks, the driver and local workers."""
