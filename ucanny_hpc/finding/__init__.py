"""Which objects an image holds, and the automatic choices."""
