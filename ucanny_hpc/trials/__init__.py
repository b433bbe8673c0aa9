"""From a study and a range of samples to arrays."""
