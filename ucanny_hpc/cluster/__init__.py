"""The Dask graph, and its local and SLURM execution."""
