"""Derives the constants of the elementary functions, and prints them as a C++ header.

python tools/derive_coefficients.py | clang-format-22 > lowering/math/Coefficients.h
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Real: TypeAlias = Any
Function: TypeAlias = Callable[[Real], Real]

# Even, so that no point lies on the removable singularity in the middle of a symmetric interval.
GRID_POINTS = 300
# Rounding a later coefficient moves the polynomial too little to be worth another fit.
REFITTED_TERMS = 2
# In float32 and in float64.
ERF_ROUNDS_TO_ONE = (4.0, 6.0)


@dataclass(frozen=True)
class Format:
    width: int
    precision: int
    max_exponent: int

    def round(self, x: Real) -> Real:
        with mp.workprec(self.precision):
            return +x


FLOAT32 = Format(32, 24, 127)
FLOAT64 = Format(64, 53, 1023)


@dataclass(frozen=True)
class Sample:
    x: Real
    target: Real
    weight: Real


def alternating_peaks(errors: list[Real], count: int, least: Real) -> list[int]:
    """The positions of `count` errors that alternate in sign and include the largest."""
    large = (i for i, error in enumerate(errors) if abs(error) >= least)
    runs = groupby(large, key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(samples: list[Sample], terms: int) -> list[Real]:
    """The polynomial with the least maximum weighted error, lowest coefficient first."""
    reference = [i * (len(samples) - 1) // terms for i in range(terms + 1)]
    while True:
        points = [samples[i] for i in reference]
        rows = [
            [point.x**power for power in range(terms)] + [(-1) ** i / point.weight]
            for i, point in enumerate(points)
        ]
        *coefficients, level = mp.lu_solve(rows, [point.target for point in points])
        errors = [(mp.polyval(coefficients[::-1], s.x) - s.target) * s.weight for s in samples]
        if max(map(abs, errors)) < abs(level) * 1.001:
            return list(coefficients)
        reference = alternating_peaks(errors, terms + 1, least=abs(level) * (1 - mp.sqrt(mp.eps)))


@dataclass(frozen=True)
class Polynomial:
    """P(x) near `target(x)`. An error of e in P costs the result `e * weight(x)`."""

    name: str
    meaning: str
    terms: tuple[int, int]
    target: Function
    weight: Function
    low: Real
    high: Real | tuple[Real, Real]

    def fit(self, form: Format) -> list[Real]:
        which = form is FLOAT64
        high = self.high[which] if isinstance(self.high, tuple) else self.high
        angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
        grid = [self.low + (high - self.low) * mp.sin(angle / 2) ** 2 for angle in angles]
        samples = [Sample(x, self.target(x), abs(self.weight(x))) for x in grid]
        # The later terms make up for the rounding of the first ones.
        fixed: list[Real] = []
        for _ in range(REFITTED_TERMS):
            first = form.round(remez(samples, self.terms[which] - len(fixed))[0])
            fixed.append(first)
            samples = [Sample(s.x, (s.target - first) / s.x, s.weight * abs(s.x)) for s in samples]
        return fixed + [form.round(c) for c in remez(samples, self.terms[which] - len(fixed))]


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def polynomials() -> list[Polynomial]:
    # Each reduction picks its multiple with a rounded constant, and so overshoots a little.
    half_ln2 = mp.ln2 / 2 * 1.0001
    quarter_pi = mp.pi / 4 * 1.01
    largest_s = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    return [
        Polynomial(
            "exp", "exp(r) = 1 + r P(r), for |r| <= ln(2) / 2", (5, 11),
            lambda r: mp.expm1(r) / r,
            lambda r: r * (2 if r < 0 else 1),  # Below 1 the unit in the last place is halved.
            -half_ln2, half_ln2,
        ),
        Polynomial(
            "expm1", "expm1(r) = r + r^2 P(r), for |r| <= ln(2) / 2", (5, 10),
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
            -half_ln2, half_ln2,
        ),
        Polynomial(
            "log", "2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 0.1716", (3, 7),
            of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            lambda z: z,
            0, largest_s**2,
        ),
        Polynomial(
            "preciseLog", "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), for |s| <= 0.1716", (3, 7),
            of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            lambda z: z**2,
            0, largest_s**2,
        ),
        Polynomial(
            "sin", "sin(r) = r + r^3 P(r^2), for |r| <= pi / 4", (3, 6),
            of_square(lambda r: (mp.sin(r) - r) / r**3),
            lambda z: z,
            0, quarter_pi**2,
        ),
        Polynomial(
            "cos", "cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4", (4, 7),
            of_square(lambda r: (mp.cos(r) - 1) / r**2),
            lambda z: z,
            0, quarter_pi**2,
        ),
        Polynomial(
            "asin", "asin(s) = s + s^3 P(s^2), for |s| <= 1/2", (5, 12),
            of_square(lambda s: (mp.asin(s) - s) / s**3),
            lambda z: z,
            0, 0.25,
        ),
        Polynomial(
            "atan", "atan(t) = t + t^3 P(t^2), for |t| <= 1/2", (5, 12),
            of_square(lambda t: (mp.atan(t) - t) / t**3),
            lambda z: z,
            0, 0.25,
        ),
        Polynomial(
            "erf", "erf(x) = x + x P(x^2), for |x| <= 1", (6, 12),
            of_square(lambda x: mp.erf(x) / x - 1),
            of_square(lambda x: x / mp.erf(x)),
            0, 1,
        ),
        Polynomial(
            "erfc", "erfc(1 + t) = P(t)^4, from t = 0 until erf rounds to 1", (8, 21),
            lambda t: mp.root(mp.erfc(1 + t), 4),
            lambda t: mp.erfc(1 + t) ** 0.75,
            0, tuple(x - 1 for x in ERF_ROUNDS_TO_ONE),
        ),
    ]  # fmt: skip


def split(constant: Real, parts: int, form: Format) -> list[Real]:
    """Numbers of `form`, largest first, whose sum is nearest to `constant`."""
    result: list[Real] = []
    for _ in range(parts):
        result.append(form.round(constant - sum(result)))
    return result


def turns_per_radian(form: Format) -> list[int]:
    """Enough words for a window of three at the largest exponent, and one more to shift in."""
    count = (form.max_exponent - form.precision + 1) // form.width + 5
    with mp.workprec((count + 1) * form.width):
        return [int(2 ** (i * form.width) / (2 * mp.pi)) % 2**form.width for i in range(count)]


def literal(number: Real) -> str:
    if isinstance(number, int):
        return hex(number)
    digits, exponent = float(number).hex().split("p")
    return f"{digits.rstrip('0')}p{exponent}"


def print_table(name: str, meaning: str, tables: Iterable[list[Real]], of: str = "double") -> None:
    rows = ", ".join("{" + ", ".join(map(literal, table)) + "}" for table in tables)
    print(f"/// {meaning}.\ninline constexpr PerFormat<{of}> {name} = {{{rows}}};\n")


def main() -> None:
    mp.prec = 300
    forms = (FLOAT32, FLOAT64)
    print("// Written by tools/derive_coefficients.py. A polynomial starts at its constant term.\n")
    print('#pragma once\n\n#include "lowering/math/Real.h"\n')
    print("namespace sdfuse::sd::elementary::coefficients {\n")
    for name, meaning, constant, parts in [
        ("ln2", "ln(2)", mp.ln2, 2),
        ("halfPi", "pi / 2", mp.pi / 2, 3),
        ("twoThirds", "2 / 3", mp.mpf(2) / 3, 2),
    ]:
        print_table(name, f"{meaning}, as a sum", (split(constant, parts, f) for f in forms))
    meaning = "1 / (2 pi) in words of the format's width, with the point after the first"
    print_table("turnsPerRadian", meaning, map(turns_per_radian, forms), of="uint64_t")
    print_table("erfRoundsToOne", "Where the fit of erfc ends", ([x] for x in ERF_ROUNDS_TO_ONE))
    for polynomial in polynomials():
        print_table(polynomial.name, polynomial.meaning, map(polynomial.fit, forms))
    print("} // namespace sdfuse::sd::elementary::coefficients")


if __name__ == "__main__":
    main()
