"""Closed regions: finding them, mending them, and matching them to the reference."""
