"""Tails of the hypergeometric distribution, accurate for billions of transactions.

Differences of `lgamma` lose half of a float's digits at that size, so a probability is built from
Stirling's corrections and deviances, as in Loader's saddle-point form of the binomial.
"""

import math

import numpy as np

from parfimi.native.jit import kernel, routine

_NEGLIGIBLE = 1e-17
_SERIES_FROM = 16


@kernel
def upper_tails(
    both: np.ndarray, left: np.ndarray, right: np.ndarray, total: float, tails: np.ndarray
) -> None:
    """The chance that random sets of `left` and `right` rows of `total` share `both` or more."""
    for at in range(len(tails)):
        shared, rows, others = both[at], left[at], right[at]
        if shared <= max(0.0, rows + others - total):
            tails[at] = 1.0
        elif shared * total > rows * others:
            tails[at] = _falling_tail(shared, rows, others, total)
        else:
            tails[at] = 1.0 - _falling_tail(rows - shared + 1, rows, total - others, total)


@routine
def _falling_tail(both: float, left: float, right: float, total: float) -> float:
    """An upper tail that starts above the mean, so that its terms only shrink."""
    only_left, only_right, neither = left - both, right - both, total - left - right + both
    first = (
        _log_binomial(both, right, left, total)
        + _log_binomial(only_left, total - right, left, total)
        - _log_binomial(left, total, left, total)
    )
    term, tail, step = 1.0, 0.0, 0.0
    while term > tail * _NEGLIGIBLE:
        tail += term
        term *= (
            (only_left - step) * (only_right - step) / ((both + step + 1) * (neither + step + 1))
        )
        step += 1
    return math.exp(first + math.log(tail))


@routine
def _log_binomial(hits: float, trials: float, left: float, total: float) -> float:
    """The log of the chance of `hits` in `trials` that each succeed `left` times in `total`."""
    misses = trials - hits
    deviance = _deviance(hits, trials * left / total)
    deviance += _deviance(misses, trials * (total - left) / total)
    if hits == 0 or misses == 0:
        return -deviance
    correction = _stirling(trials) - _stirling(hits) - _stirling(misses)
    return correction - deviance - math.log(2 * math.pi * hits * misses / trials) / 2


@routine
def _deviance(seen: float, expected: float) -> float:
    if seen == 0:
        return expected
    return seen * math.log1p((seen - expected) / expected) - (seen - expected)


@routine
def _stirling(n: float) -> float:
    """What Stirling's formula lacks of log(n!)."""
    if n < _SERIES_FROM:
        return math.lgamma(n + 1) - (n + 0.5) * math.log(n) + n - math.log(2 * math.pi) / 2
    square = 1 / (n * n)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / n
