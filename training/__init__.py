"""Trains the network that finds objects. docs/detection.md gives the recipe."""
