"""Fit the ratio of polynomials by which sampling/hypercube.py turns a draw into a normal deviate.

    python workflows/fit_normal_quantile.py

With d = 2p - 1, the deviate is d times a function of 1 - d^2. That has a logarithm's singularity at
0, which a ratio follows by poles and zeros that close in on it. Errors beyond 4 SD count for less.
"""

import numpy as np
from scipy import optimize, special

DEGREE = 7


def main() -> None:
    deviates = np.linspace(0.01, 5.6, 2000)
    difference = special.erf(deviates / np.sqrt(2))
    product, tolerance = 1 - difference**2, 1 + np.exp(9 * (deviates - 4.1))

    def polynomials(logarithms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zeros, poles = -np.exp(logarithms[1:]).reshape(2, DEGREE)
        return np.exp(logarithms[0]) * np.poly(zeros), np.poly(poles)

    def errors(logarithms: np.ndarray) -> np.ndarray:
        above, below = (np.polyval(one, product) for one in polynomials(logarithms))
        return difference * above / below - deviates

    poles = np.linspace(-12, -1, DEGREE)
    best = np.r_[0, poles + 0.3, poles]
    for power in (1, 2, 4, 8):  # towards the least greatest error
        size = np.abs(errors(best) / tolerance).max()
        best = optimize.least_squares(
            lambda x, power=power, size=size: (errors(x) / tolerance / size) ** power, best
        ).x
    for name, coefficients in zip(("_NUMERATOR", "_DENOMINATOR"), polynomials(best), strict=True):
        print(f"{name} = ({', '.join(f'{value:#.8g}' for value in coefficients)})")
    for limit in (4, 5):
        print(f"# within {np.abs(errors(best)[deviates < limit]).max():.2g} up to {limit} SD")
    print(f"# and cut off at {np.divide(*polynomials(best))[-1]:.2f} SD")


if __name__ == "__main__":
    main()
