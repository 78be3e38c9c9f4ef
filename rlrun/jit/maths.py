"""Elementary functions without branches or calls, so that the loops around them vectorise. NaN passes through."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from rlrun.jit.arrays import Array, f32
from rlrun.jit.routines import inline, native, relaxed

LN2_HIGH = 0.693359375  # Few bits, so that its product with an exponent is exact.
LN2_LOW = math.log(2) - LN2_HIGH
HALF_PI_HIGH, HALF_PI_LOW = 1.5707963267341256, 6.077100506506192e-11
MANTISSA_BITS, EXPONENT_BIAS = 23, 127
ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@native("int32")
def _bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, ir.IntType(32))


@native("float32")
def _from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.FloatType())


@inline
def clip(x: float, low: float, high: float) -> float:
    x = low if x < low else x
    return high if x > high else x


@inline
def tanh(x: float) -> float:
    """Float32, to 3e-7. The ratio is a minimax fit of tanh(x) / x over [0, 8]."""
    x = clip(x, f32(-8), f32(8))
    z = x * x
    above = f32(1) + z * (f32(0.129303579) + z * (f32(2.95581112e-3) + z * f32(1.14751503e-5)))
    below = f32(0.462636121) + z * (f32(0.0238357994) + z * (f32(2.39315407e-4) + z * f32(2.4732443e-7)))
    return x * above / (f32(1) + z * below)


@inline
def exp(x: float) -> float:
    """Float32, with x held to [-87, 88] so that the result is a normal number."""
    x = clip(x, f32(-87), f32(88))
    twos = np.rint(x * f32(1 / math.log(2)))
    r = x - twos * f32(LN2_HIGH) - twos * f32(LN2_LOW)
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    # Adding 2^23 leaves the biased exponent in the low bits of the sum.
    return series * _from_bits(np.int32(_bits_of(twos + f32(2**MANTISSA_BITS + EXPONENT_BIAS)) << MANTISSA_BITS))


@inline
def log(x: float) -> float:
    """Float32, for a positive normal number: x = 2^k m with m near 1, and log m = 2 atanh((m - 1) / (m + 1))."""
    twos = np.int32(np.int32(_bits_of(x) - ROOT_HALF_BITS) >> MANTISSA_BITS)
    m = _from_bits(np.int32(_bits_of(x) - (twos << MANTISSA_BITS)))
    s = (m - f32(1)) / (m + f32(1))
    z = s * s
    series = f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9))))
    return f32(twos) * f32(math.log(2)) + s * series + (x - x)


@inline
def sincos(x: float) -> tuple[float, float]:
    """Float64 sine and cosine, to 1e-13 for |x| < 1e5: Taylor series about the nearest multiple of pi / 2."""
    quarters = np.rint(x * (2 / math.pi))
    r = x - quarters * HALF_PI_HIGH - quarters * HALF_PI_LOW
    z = r * r
    z2 = z * z
    sine_tail = (-1 / 5040 + z * (1 / 362880)) + z2 * (-1 / 39916800 + z * (1 / 6227020800))
    cosine_tail = (1 / 40320 - z * (1 / 3628800)) + z2 * (1 / 479001600 - z * (1 / 87178291200))
    sine = r + r * z * ((-1 / 6 + z * (1 / 120)) + z2 * sine_tail)
    cosine = (1 - z * 0.5) + z2 * ((1 / 24 - z * (1 / 720)) + z2 * cosine_tail)
    quadrant = np.int64(quarters)
    sine, cosine = (cosine if quadrant & 1 else sine), (sine if quadrant & 1 else cosine)
    return (-sine if quadrant & 2 else sine), (-cosine if (quadrant + 1) & 2 else cosine)


@inline
def wrap_angle(x: float) -> float:
    """The same angle, in [-pi, pi]."""
    return x - 2 * math.pi * np.rint(x * (0.5 / math.pi))


@inline
def _in_order(bits: np.int32) -> np.int32:
    """Between a float32's bits and an integer that sorts as it does."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inline
def largest(a: Array) -> float:
    """Of a float32 vector. LLVM vectorises the maximum of integers, but not of floats that may be NaN."""
    top = np.int32(-(2**31))
    for i in range(len(a)):
        top = max(top, _in_order(_bits_of(a[i])))
    return _from_bits(_in_order(top))


@inline
@relaxed("reassoc")
def dot(a: Array, b: Array) -> float:
    """Of float32 vectors."""
    result = f32(0)
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@inline
@relaxed("reassoc")
def total(a: Array) -> float:
    result = f32(0)
    for i in range(len(a)):
        result += a[i]
    return result
