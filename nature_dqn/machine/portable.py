"""exp, log, powers and Gaussians that are bit-identical on every machine.

IEEE 754 fixes the results of +, -, ×, / and the square root. It leaves those of `exp`, `log` and `pow` to
each C library and each processor's vector code, and they differ in the last bit. These use only the five.
"""

import decimal
import math

import numpy as np

from nature_dqn.arrays import Floats

from .compiling import inlined, kernel

# ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(n) for n in reversed(range(14)))
_ATANH_SERIES = tuple(1 / n for n in reversed(range(1, 24, 2)))
_FRACTION_BITS = 52  # of a float64
_EXPONENT_BIAS = 1023
_LOWEST_EXP_INPUT = -708.0  # the result of a lower one would be denormal
_HIGHEST_EXP_INPUT = 709.0
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_DIGITS = decimal.Context(prec=36, traps=[])


@inlined
def _exp(x: float) -> float:
    """e^x = 2^k e^r, where r is small enough for Taylor's series."""
    bounded = min(max(x, _LOWEST_EXP_INPUT), _HIGHEST_EXP_INPUT)
    k = np.rint(bounded / _LN2_HIGH)
    r = bounded - k * _LN2_HIGH - k * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    two_to_the_k = np.int64((np.int32(k) + _EXPONENT_BIAS) << _FRACTION_BITS).view(np.float64)
    if x < _LOWEST_EXP_INPUT:
        return 0.0
    if x <= _HIGHEST_EXP_INPUT:
        return float(series * two_to_the_k)
    return x + np.inf  # infinity, or NaN if x is NaN


@inlined
def _log(x: float) -> float:
    """log x = k ln 2 + 2 atanh((m - 1) / (m + 1)), where x = 2^k m, and m is from √½ to √2."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _BITS_OF_ROOT_HALF) >> _FRACTION_BITS
    m = np.int64(bits - (k << _FRACTION_BITS)).view(np.float64)
    s = (m - 1) / (m + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (s * s) + coefficient
    if x == 0:
        return -np.inf
    if not 0 < x < np.inf:
        return float(np.sqrt(x))  # like the logarithm, infinity for infinity and NaN for the rest
    return float(np.int32(k) * _LN2_HIGH + (2 * s * series + np.int32(k) * _LN2_LOW))


@kernel
def _exps(values: Floats) -> Floats:
    results = np.empty_like(values)
    for i in range(len(values)):
        results[i] = _exp(np.float64(values[i]))
    return results


@kernel
def _logs(values: Floats) -> Floats:
    results = np.empty_like(values)
    for i in range(len(values)):
        results[i] = _log(np.float64(values[i]))
    return results


def exp(values: Floats) -> Floats:
    return _exps(values.ravel()).reshape(values.shape)


def log(values: Floats) -> Floats:
    """A float64 that is denormal counts as about 1e-308."""
    return _logs(values.ravel()).reshape(values.shape)


def power(bases: Floats, exponent: float) -> Floats:
    """The bases must be positive."""
    return exp(exponent * log(bases))


def whole_power(base: float, exponent: int) -> float:
    if exponent == 0:
        return 1.0
    return float(_DIGITS.power(_DIGITS.create_decimal_from_float(base), exponent))


def gaussians(rng: np.random.Generator, count: int) -> Floats:
    """Draw unit Gaussians by Marsaglia's polar method, as NumPy's `RandomState` does."""
    found = np.empty(count + count % 2)
    done = 0
    while done < len(found):
        done += _from_points_in_the_circle(rng.random(len(found) - done), found[done:])
    return found[:count]


@kernel
def _from_points_in_the_circle(uniforms: Floats, found: Floats) -> int:
    """Each two uniforms are a point. Write two Gaussians for each in the unit circle, and return how many."""
    squares = np.empty(len(uniforms) // 2)
    kept = 0
    for point in range(len(squares)):
        x = 2 * uniforms[2 * point] - 1
        y = 2 * uniforms[2 * point + 1] - 1
        # It is always written, and kept if it is inside: a branch would be mispredicted.
        found[2 * kept] = y
        found[2 * kept + 1] = x
        squares[kept] = x * x + y * y
        kept += int(0 < squares[kept] < 1)
    factors = np.sqrt(-2 * _logs(squares[:kept]) / squares[:kept])
    for i in range(2 * kept):
        found[i] *= factors[i // 2]
    return 2 * kept
