"""Reductions of a store's samples."""
