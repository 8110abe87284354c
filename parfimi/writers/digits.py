"""Numbers as text, inside kernels. Each routine returns where its text ends.

Each may scribble on the `NUMBER_BYTES` that follow its start.
"""

import math

import numpy as np

from parfimi.native import vectors
from parfimi.native.bits import signed, trailing_zeros
from parfimi.native.jit import inline, routine

NUMBER_BYTES = 48
_SIGNIFICANT = 15
_ZERO, _POINT, _MINUS, _EXPONENT = b"0.-e"
_LOWEST_POWER = -300
_POWERS = np.array([float(f"1e{power}") for power in range(_LOWEST_POWER, 309)])
_FOUR_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10) @ 256 ** np.arange(4)
"""The digits of each number below 10,000, a byte each, in the order in which they are written."""


@inline
def _store_digits(out: np.ndarray, at: int, digits: int) -> None:
    text = vectors.splat(np.uint64(digits | 0x3030303030303030), 1)
    vectors.store(out, at, vectors.reinterpret(text, np.uint8))


@inline
def _eight_digits(number: int) -> int:
    high = np.uint64(number) // np.uint64(10_000)
    return _FOUR_DIGITS[high] | _FOUR_DIGITS[np.uint64(number) - high * np.uint64(10_000)] << 32


@inline
def _write_short(out: np.ndarray, at: int, number: int) -> int:
    digits = _eight_digits(number)
    zeros = trailing_zeros(np.uint64(digits | 1 << 56)) >> 3
    _store_digits(out, at, digits >> 8 * zeros)
    return at + 8 - zeros


@inline
def write_whole(out: np.ndarray, at: int, number: int) -> int:
    """A whole number from 0 to below 10^16."""
    if number < 10**8:
        return _write_short(out, at, number)
    at = _write_short(out, at, number // 10**8)
    _store_digits(out, at, _eight_digits(number % 10**8))
    return at + 8


@inline
def write_rounded(out: np.ndarray, at: int, value: float) -> int:
    """As `f"{value:.4f}"`, for a value from 0 to 10^11."""
    scaled = value * 10_000
    nearest = np.rint(scaled)
    if abs(scaled - nearest) == 0.5:  # The product's own rounding error decides, if it has one.
        high = np.float64(np.float32(value))
        error = (high * 10_000 - scaled) + (value - high) * 10_000
        nearest = np.rint(scaled + 0.25 * np.sign(error))
    units = np.uint64(signed(nearest))
    whole = units // np.uint64(10_000)
    if whole < 10:  # Where the next field starts is then known without waiting for the digits.
        _store_digits(out, at, signed(whole))
        at += 1
    else:
        at = write_whole(out, at, signed(whole))
    out[np.uint64(at)] = _POINT
    _store_digits(out, at + 1, _FOUR_DIGITS[units - whole * np.uint64(10_000)])
    return at + 5


@routine
def write_real(out: np.ndarray, at: int, value: float) -> int:
    """A finite value to 15 significant digits, in JSON's syntax and never as a whole number."""
    out[at] = _MINUS
    at += value < 0
    digits, exponent = _decimal(abs(value))
    if -5 < exponent < 0:
        _store_digits(out, at, 0)
        out[at + 1] = _POINT
        return _trim_zeros(out, write_whole(out, at + 1 - exponent, digits))
    plain = 0 <= exponent < _SIGNIFICANT - 1
    point = at + 1 + exponent * plain
    _store_digits(out, at + 1, 0)
    end = max(write_whole(out, at + 1, digits), at + 3)
    for place in range(at, point):
        out[place] = out[place + 1]
    out[point] = _POINT
    end = _trim_zeros(out, end)
    if plain:
        return end
    out[end], out[end + 1] = _EXPONENT, _MINUS
    return write_whole(out, end + 1 + (exponent < 0), abs(exponent))


@inline
def _decimal(value: float) -> tuple[int, int]:
    """The significant digits as a whole number, and the power of ten of the first."""
    if value == 0:
        return 0, 0
    exponent = 0
    if value < 1e-280:
        value, exponent = value * 1e100, -100
    power = (math.frexp(value)[1] - 1) * 78913 >> 18  # Times log10(2), rounded down.
    power += value >= _POWERS[power + 1 - _LOWEST_POWER]
    digits = signed(np.rint(value * _POWERS[_SIGNIFICANT - 1 - power - _LOWEST_POWER]))
    if digits == 10**_SIGNIFICANT:
        return digits // 10, exponent + power + 1
    return digits, exponent + power


@inline
def _trim_zeros(out: np.ndarray, end: int) -> int:
    while out[np.uint64(end - 1)] == _ZERO and out[np.uint64(end - 2)] != _POINT:
        end -= 1
    return end
