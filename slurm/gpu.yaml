# A profile to copy for GPU nodes. docs/cluster.md lists the keys.
#
#   ucanny submit study.toml -o results.zarr --device cuda --cluster gpu.yaml

# One worker job. Each of its GPUs gets one worker, which keeps about one core busy.
gpus: 1
cores: 2
memory: 16 GB         # the node's, not the GPU's
walltime: "01:00:00"

# How many such jobs run at once. --workers, a number of GPUs, overrides it.
jobs: 2

queue: gpu            # a partition with GPUs, from `sinfo -o "%P %G"`
# gpu-type: h100      # as that command names it
# account: my-project

# The job asks with --gres=gpu:1. For a site that wants another option:
# job-directives-skip: [--gres]
# job-extra-directives: [--gpus-per-node=1]

# The driver of `submit` asks for no GPU, and many GPU partitions refuse such a job.
# driver:
#   queue: compute
#   walltime: "1-00:00:00"
#   job-extra-directives: []
