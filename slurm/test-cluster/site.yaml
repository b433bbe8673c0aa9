# The profile for cluster.sh's three nodes.
cores: 1
memory: 2 GB
walltime: "00:30:00"
jobs: 2
queue: debug
interface: lo
