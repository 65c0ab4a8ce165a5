"""Arrows of which nothing is known: every entry is a symbol, and every function uninterpreted."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import Conv, Euc, Finite, Gauss, Mark, R
from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.unknowns import known
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import SomeOb
from catoptics.optics.construction import representative
from catoptics.verify.domains import equal, first_failure

X, Y, Z = (Finite[int](name, range(3)) for name in "XYZ")
A, M, N = (Finite[int](name, range(2)) for name in "AMN")

beta = sp.Symbol("beta", positive=True)
x, a = sp.symbols("x a", real=True)

OFF = sp.Rational(1001, 1000)
"""A factor that turns a theorem into a near miss."""


def numbers(name: str, dom: SomeOb) -> Callable[[Any], Any]:
    """Any real function on a finite set."""
    return dict(zip(dom, sp.symbols(f"{name}:{len(dom)}", real=True), strict=True)).__getitem__


def chances(name: str, size: int) -> list[Any]:
    """Any distribution."""
    free = sp.symbols(f"{name}_:{size - 1}", real=True)
    return [*free, 1 - sum(free)]


def kernel(name: str, dom: SomeOb, cod: SomeOb) -> SomeArrow:
    """Any Markov kernel."""
    rows = [chances(f"{name}{row}", len(cod)) for row in range(len(dom))]
    return Mark.from_matrix(dom, cod, rows, name)


def payment(name: str, residual: SomeOb) -> SomeArrow:
    """Any backward pass `(m, r) -> u(m) + b(m) r`."""
    return Conv.affine(residual, numbers(f"{name}u", residual), numbers(f"{name}b", residual))


def finite_optic(name: str, dom: SomeOb, cod: SomeOb) -> SomeArrow:
    """Any optic `(dom, R) -> (cod, R)` over Mark and Conv with two residuals."""
    return co.optic(kernel(name, dom, M @ cod), payment(name, M), name)


def function(name: str, dom: SomeOb, cod: SomeOb, category: Any = Euc) -> SomeArrow:
    """Any function between real wires, in Euc or in Set."""
    size = dimension(cod)
    outputs = [sp.Function(name if size == 1 else f"{name}{k}", real=True) for k in range(size)]

    def run(element: Any) -> Any:
        return nested(cod, (f(*map(known, flattened(dom, element))) for f in outputs))

    arrow: SomeArrow = category.arrow(dom, cod, run, name)
    return arrow


def lens(name: str, category: Any = Euc) -> SomeArrow:
    """Any optic `(R, R) -> (R, R)` with a real residual. Its backward pass need not be affine."""
    return co.optic(function(name, R, R @ R, category), function(f"{name}'", R @ R, R, category))


def gaussian(name: str, dom: SomeOb, cod: SomeOb) -> SomeArrow:
    """Any arrow of Gauss: each covariance is `L Lᵀ` for some L."""
    rows = dimension(cod)
    matrix, mean, root = (
        sp.Matrix(rows, columns, sp.symbols(f"{name}{part}:{rows * columns}", real=True))
        for part, columns in (("A", dimension(dom)), ("m", 1), ("L", rows))
    )
    return Gauss.affine(dom, cod, matrix.tolist(), offset=list(mean), cov=(root * root.T).tolist())


def as_one(optic: SomeArrow) -> SomeArrow:
    """A composite as the one triple that defines it, so that K cannot take it step by step."""
    triple = representative(optic)
    return co.optic(triple.forward, triple.backward)


def agree(f: Callable[[Any], Any], g: Callable[[Any], Any], on: Any = (x,)) -> co.Verdict:
    """Whether two functions are the same formula at each of some elements."""
    return co.prove([equal(f(element), g(element)) for element in on])


def is_true(answer: bool, question: str) -> co.Verdict:
    """The library's own answer to a question that it decides, such as `==`."""
    return co.Verdict("proved" if answer else "refuted", f"{question} is {answer}")


def all_of(*verdicts: co.Verdict) -> co.Verdict:
    return first_failure(verdicts, "every part holds")


def at_each(claims: Mapping[Any, Any], given: object = True) -> co.Verdict:
    """A claim for each element. A refutation names the element."""
    verdicts = ((element, co.prove(claim, given)) for element, claim in claims.items())
    return all_of(*(replace(v, reason=f"for {element}, {v.reason}") for element, v in verdicts))
