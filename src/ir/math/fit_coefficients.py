"""Prints coefficients.cpp, and each fit's error to standard error. Needs mpmath."""

import sys
from collections.abc import Callable
from typing import Any

import mpmath as mp

Function = Callable[[Any], Any]

NODES = 80
ROUNDS = 12


def fit(target: Function, weight: Function, low: Any, high: Any, terms: int) -> tuple[list[Any], Any]:
    """A polynomial with nearly the least weighted error, by Lawson's reweighted least squares."""
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    rows = [[weight(x) * x**power for power in range(terms)] for x in nodes]
    wanted = [weight(x) * target(x) for x in nodes]
    emphasis = [mp.mpf(1)] * NODES
    for _ in range(ROUNDS):
        weighted = [[e * row[power] for e, row in zip(emphasis, rows, strict=True)] for power in range(terms)]
        normal = mp.matrix([[mp.fdot(left, right) for right in zip(*rows, strict=True)] for left in weighted])
        coefficients = list(mp.lu_solve(normal, [mp.fdot(left, wanted) for left in weighted]))
        errors = [abs(mp.fdot(row, coefficients) - y) for row, y in zip(rows, wanted, strict=True)]
        emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    return coefficients, max(errors)


def odd_tail(function: Function, limit: Any) -> tuple[Function, Function, Any, Any]:
    """P in function(x) = x + x^3 P(x^2)."""
    return (lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, mp.mpf(0), limit**2)


def problems() -> dict[str, tuple[tuple[Function, Function, Any, Any], int, int]]:
    """By field: what to fit, and with how many terms in f32 and in f64."""
    zero, half, octant = mp.mpf(0), mp.mpf(0.5), mp.pi / 4
    atanh = odd_tail(mp.atanh, mp.mpf(0.172))
    return {
        "exp2": ((lambda r: (2**r - 1 - r * mp.ln2) / r**2, lambda r: r**2 / 2**r, -half, half), 5, 11),
        "atanh": ((lambda z: (atanh[0](z) - mp.mpf(1) / 3) / z, lambda z: z**2, zero, atanh[3]), 3, 7),
        "sin": (odd_tail(mp.sin, octant), 3, 6),
        "cos": ((lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, zero, octant**2), 4, 7),
        "tanh": (odd_tail(mp.tanh, mp.mpf(0.55)), 4, 11),
        "erf": ((lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1, zero, mp.mpf(0.875) ** 2), 6, 12),
    }


def print_format(name: str, is_double: bool) -> None:
    cases = {
        field: (*problem, double if is_double else single) for field, (problem, single, double) in problems().items()
    }
    erf_limit, erfc_terms = (6, 18) if is_double else (4, 6)
    cases["erfc"] = (lambda x: mp.log(mp.erfc(x), 2), mp.erfc, mp.mpf(0.875), mp.mpf(erf_limit), erfc_terms)
    print(f"const Coefficients {name}{{")
    for field, case in cases.items():
        coefficients, error = fit(*case)
        print(f"{name}.{field}: 2^{float(mp.log(error, 2)):.1f}", file=sys.stderr)
        print(f"    .{field} = {{{', '.join(mp.nstr(c, 17 if is_double else 9) for c in coefficients)}}},")
    width, count = (64, 20) if is_double else (32, 8)
    with mp.workprec(width * (count + 1)):
        words = [int(mp.ldexp(1 / (2 * mp.pi), width * i)) % 2**width for i in range(count)]
    print(f"    .turns_per_radian = {{{', '.join(hex(word) for word in words)}}},\n}};\n")


def main() -> None:
    mp.mp.dps = 120
    print('// Made by fit_coefficients.py.\n#include "ir/math/coefficients.h"\n\nnamespace treadle::ir::math {\n')
    print_format("f32_coefficients", is_double=False)
    print_format("f64_coefficients", is_double=True)
    print("}  // namespace treadle::ir::math")


if __name__ == "__main__":
    main()
