"""Validated settings, study files and sweeps."""
