"""Samples on a CUDA GPU."""
