"""Run `ucanny` as on another node of a file system whose flock holds only within a node."""

import fcntl
import socket

from ucanny_hpc.cli import main

fcntl.flock = lambda file, operation: None
socket.gethostname = lambda: "another-node"
main()
