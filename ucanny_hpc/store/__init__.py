"""The Zarr store, and the only owner of its schema."""
