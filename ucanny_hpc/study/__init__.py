"""Validated settings, automatic choices, the reference and sweeps."""
