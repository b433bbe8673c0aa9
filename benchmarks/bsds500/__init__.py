"""The BSDS500 boundary benchmark (Martin et al., 2001; Arbelaez et al., 2011)."""
