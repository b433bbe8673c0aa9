"""Lets like objects share what each shows only roughly."""

import numpy as np

# How far like objects truly differ is unknown, and is averaged over: in units of their usual u.
_SPREADS = np.geomspace(0.02, 30, 20)
# Most differ by that spread, some by three times it, and a few have nothing in common.
_SHARES = np.array([0.88, 0.1, 0.02])


def pooled(values: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw each value toward the typical one, as far as their scatter is only their own error."""
    if len(values) == 1:
        return values, u
    order = np.argsort(values)
    weights = np.cumsum(1 / u[order] ** 2)
    typical = values[order[np.searchsorted(weights, weights[-1] / 2)]]
    apart, usual = values - typical, np.median(u)
    spreads = usual * np.stack([_SPREADS, 3 * _SPREADS, 3 * _SPREADS + 15])[..., np.newaxis]
    variance = spreads**2 + u**2  # (share, spread, object)
    odds = _SHARES[:, None, None] * np.exp(-(apart**2) / variance / 2) / np.sqrt(variance) + 1e-300
    evidence = np.log(odds.sum(axis=0)).sum(axis=1)
    belief = np.exp(evidence - evidence.max())
    odds *= belief[:, np.newaxis] / belief.sum() / odds.sum(axis=0)
    kept = spreads**2 / variance
    own, own_squared = ((odds * kept**power).sum(axis=(0, 1)) for power in (1, 2))
    unsure = np.maximum(own_squared - own**2, 0) * apart**2 + (1 - own) * 1.6 / weights[-1]
    return typical + own * apart, np.sqrt(own * u**2 + unsure)
