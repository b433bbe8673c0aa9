# A profile to copy for a site that hands out whole nodes and rejects --mem.

cores: 128
processes: 32
memory: 240 GB        # still needed: it is each job's limit for its workers
walltime: "04:00:00"
jobs: 4

queue: standard
account: my-project
interface: ib0
job-directives-skip: [--mem]
job-extra-directives:
  - --exclusive
  - --qos=normal

local-directory: $TMPDIR                  # on the node
shared-temp-directory: /project/$USER        # for the run's key, where the nodes cannot see your home
log-directory: /project/$USER/logs

# The driver needs one core, so it goes to a shared partition.
driver:
  queue: serial
  walltime: "1-00:00:00"
  job-directives-skip: []
  job-extra-directives: [--qos=normal]

# Dask's dashboard, on the driver's node only. Needs: pip install 'ucanny_hpc[dashboard]'
# scheduler-options:
#   dashboard-address: 127.0.0.1:8787
