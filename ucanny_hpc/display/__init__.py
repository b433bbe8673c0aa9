"""Tables, plots, the preview and the report."""
