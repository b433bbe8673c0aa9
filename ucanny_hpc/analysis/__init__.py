"""Reductions, plots and the report."""
