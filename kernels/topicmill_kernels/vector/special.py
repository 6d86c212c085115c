"""exp, log and digamma on vectors, to float32 accuracy. The library's own do not vectorise."""

import math

from topicmill_kernels.jit import inline
from topicmill_kernels.vector.simd import (
    Vector,
    exponent,
    fma,
    larger,
    power_of_two,
    rounded,
    smaller,
)

_LOG_2 = math.log(2)
_LOG_2_HIGH = 0.693359375  # few bits, so that a whole number times this is exact
_LOG_2_LOW = _LOG_2 - _LOG_2_HIGH
_ROOT_2 = math.sqrt(2)


@inline
def exp(x: Vector) -> Vector:
    """e^x, with x held to [-87, 87] so that the result is a normal number."""
    x = smaller(larger(x, -87.0), 87.0)
    whole = rounded(x * (1 / _LOG_2))
    r = fma(whole, -_LOG_2_LOW, fma(whole, -_LOG_2_HIGH, x))
    series = fma(fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6), r, 1 / 2)
    return fma(fma(series, r, 1.0), r, 1.0) * power_of_two(whole)


@inline
def log(x: Vector) -> Vector:
    """log x for a positive normal x, as 2 atanh(s) of its mantissa plus its exponent."""
    whole = exponent(x * _ROOT_2)
    mantissa = x * power_of_two(0.0 - whole)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    return fma(whole, _LOG_2, s * fma(fma(fma(s2, 2 / 7, 2 / 5), s2, 2 / 3), s2, 2.0))


@inline
def digamma(x: Vector) -> Vector:
    """psi(x) for x > 0: four steps of psi(x) = psi(x + 1) - 1/x, then the asymptotic series."""
    steps = fma(x, 2.0, 1.0) / (x * (x + 1.0)) + fma(x, 2.0, 5.0) / ((x + 2.0) * (x + 3.0))
    far = x + 4.0
    r = 1.0 / far
    r2 = r * r
    return log(far) - fma(r2, fma(r2, fma(r2, 1 / 252, -1 / 120), 1 / 12), r * 0.5) - steps
