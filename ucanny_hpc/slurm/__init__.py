"""Workers and drivers as SLURM jobs."""
