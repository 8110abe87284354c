"""How large the two samples must be."""

import math


def database_sample_size(epsilon: float, delta: float) -> int:
    """Theorem 5.1: a relative support is then off by more than ε with probability at most δ."""
    return math.ceil(math.log(2 / delta) / (2 * epsilon**2))


def itemset_sample_size(epsilon: float, delta: float, rho: float) -> int:
    """Theorem 5.3: the same bound for the relative size rho of a class, in a reservoir sample."""
    return max(1, math.ceil(math.log(2 / delta) / divergence(min(rho + epsilon, 1), rho)))


def divergence(p: float, q: float) -> float:
    """Kullback-Leibler, between two Bernoulli variables."""
    if q >= 1:
        return math.inf
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)
