"""exp and log in plain arithmetic. LLVM vectorises these, where it would call the C library's one by one."""

import math

import numpy as np

from itemsplit.compiled import inlined, kernel
from itemsplit.marginal.kernels.lanes import split_power

LN2 = math.log(2)
FLOOR = -340.0  # a product of two values this small is still a normal number
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def exp(x: float) -> float:
    """exp(max(x, FLOOR)) for x <= 700, also in lanes: a power of two, times a Taylor series."""
    x = max(x, FLOOR)
    power, scale = split_power(x * (1 / LN2) + 0.5)
    remainder = x - power * LN2
    series = _EXP_SERIES[0] * remainder + _EXP_SERIES[1]
    for coefficient in _EXP_SERIES[2:]:
        series = series * remainder + coefficient
    return series * scale


@kernel
def log(x: float) -> float:
    """log(x) for a positive normal number: its exponent, plus a series in a mantissa near 1."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return np.int32(power) * LN2 + ratio * series


@kernel
def take_logs(values: np.ndarray) -> None:
    for k in range(values.size):
        values[k] = log(values[k])
