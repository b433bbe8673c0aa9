"""Filters, suppression, hysteresis and the closing of gaps."""
