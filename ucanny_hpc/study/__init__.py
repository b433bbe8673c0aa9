"""The prepared study."""
