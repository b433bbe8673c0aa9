"""One module for each family of image files. Libraries decode; these interpret the metadata."""
