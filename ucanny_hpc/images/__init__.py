"""Reading, calibration, rebinning and phantoms of known area."""
