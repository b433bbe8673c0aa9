# A profile to copy. The keys are dask-jobqueue's, and docs/cluster.md lists them all.
#
#   ucanny submit study.toml -o results.zarr --cluster site.yaml

# One worker job. Small, short jobs start soonest, and each is replaced when it expires.
cores: 4
memory: 8 GB
walltime: "00:30:00"

# How many such jobs run at once. --workers, a number of cores, overrides it.
jobs: 2

# queue: compute      # a partition from `sinfo`; by default the site's own choice
# account: my-project
# interface: ib0      # a network that all nodes have, from `ip address`

# Jobs inherit your environment and your Python. Add only what the nodes lack.
# job-script-prologue:
#   - module load python/3.12

# The job in which `submit` runs the driver. It hands over to a successor near its wall time, and
# the workers then queue anew, so make it as long as the partition allows.
# driver:
#   walltime: "2-00:00:00"
