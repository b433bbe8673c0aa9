"""Regions, outlines, areas and matching to the reference."""
