"""Intervals, stopping, comparison and sensitivity. Knows nothing of images."""
