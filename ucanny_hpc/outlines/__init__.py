"""Sub-pixel outlines: tracing them, correcting them, and measuring them."""
