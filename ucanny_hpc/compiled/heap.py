"""Gives freed memory back to the system."""

import ctypes


def trim_heap() -> None:
    """glibc keeps the gaps between arrays, which after a very large image add up to a gigabyte."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
