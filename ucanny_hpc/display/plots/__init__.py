"""Plots for notebooks and papers. Each draws on the axes given or new ones, and returns them."""
