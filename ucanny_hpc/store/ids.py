"""Between the ids that people know objects by, and their numbers 1, 2, ... in that order."""

import numpy as np


def numbers_to_ids(numbers: np.ndarray, ids: np.ndarray) -> np.ndarray:
    is_plain = not len(ids) or ids[-1] == len(ids)
    return numbers if is_plain else np.append(0, ids).astype(np.int32)[numbers]


def ids_to_numbers(values: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Return each value's place among all the ids, from 1. 0 stays 0."""
    is_plain = not len(ids) or ids[-1] == len(ids)
    return values if is_plain else np.searchsorted(ids, values, "right").astype(np.int32)
