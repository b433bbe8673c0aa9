"""`python -m ucanny_hpc` is the `ucanny` command."""

from ucanny_hpc.cli import main

main()
