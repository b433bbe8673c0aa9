"""The functions that `ucanny_hpc` exports, which the commands call too."""
