#!/usr/bin/env bash
# A whole run in one allocation, for sites that prefer one large job or forbid sbatch inside jobs.
# It takes a study, a store and settings as `ucanny run` does, and --interface:
#
#   sbatch --nodes=4 --ntasks-per-node=32 allocation.sbatch study.toml -o results.zarr
#
# Two tasks become the scheduler and the driver, and each other task a worker. If the job ends
# early, its output says why, and the same command resumes the run.
#
# For GPUs, give each node two more tasks than GPUs. A task that finds no GPU left ends at once.
#
#   sbatch --gres=gpu:4 --ntasks-per-node=6 allocation.sbatch study.toml -o results.zarr --device cuda

#SBATCH --job-name=ucanny
#SBATCH --output=ucanny-%j.log
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00

set -eu

# The tasks exchange the run's key here, so every node must see it.
private=$(mktemp -d "${SHARED_TEMP_DIRECTORY:-$HOME}/.ucanny-XXXXXXXX")
trap 'rm -rf "$private"' EXIT

# A job that was submitted from another inherits that one's memory and binding, which srun would
# take as its own options. Without them, the tasks get what this job has.
unset "${!SLURM_MEM_@}" "${!SLURM_CPU_BIND@}"

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --export=ALL --kill-on-bad-exit --wait=0 \
    ucanny allocation --private-folder "$private" "$@"
