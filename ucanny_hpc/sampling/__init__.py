"""Distributions, designs and pixel noise."""
