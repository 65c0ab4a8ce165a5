"""Claims as trees, for a judge that shares nothing with the prover.

The prover gets a tree as a SymPy expression that is not simplified. The judge evaluates it with 60
digits.
"""

import operator
from fractions import Fraction

import mpmath
import sympy as sp
from hypothesis import strategies as st

mp = mpmath.mp.clone()
mp.dps = 60
SYMBOLS = dict(zip("xy", sp.symbols("x y"), strict=True))
GRID = [Fraction(n, 2) for n in range(-4, 5)] + [Fraction(1, 7), Fraction(-7), Fraction(10, 3)]
RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_JUDGED = RELATIONS | {">": operator.gt, ">=": operator.ge}


class NoValue(Exception):
    pass


def snapped(value):
    return mp.zero if abs(value) < 1e-45 else value


def checked(value, is_allowed):
    if not is_allowed(snapped(value)):
        raise NoValue
    return snapped(value)


def power(base, exponent):
    base, exponent = snapped(base), snapped(exponent)
    if not snapped(exponent - mp.nint(exponent)):
        return (base if exponent >= 0 else checked(base, bool)) ** int(mp.nint(exponent))
    return checked(base, lambda b: b > 0 or (b == 0 and exponent > 0)) ** exponent


def raw(function):
    return lambda *args: function(*args, evaluate=False)


OPERATIONS = {
    "+": (raw(sp.Add), operator.add),
    "-": (lambda a, b: raw(sp.Add)(a, raw(sp.Mul)(-1, b)), operator.sub),
    "*": (raw(sp.Mul), operator.mul),
    "/": (lambda a, b: raw(sp.Mul)(a, raw(sp.Pow)(b, -1)), lambda a, b: a / checked(b, bool)),
    "max": (lambda a, b: sp.Basic.__new__(sp.Max, a, b), max),
    "^": (raw(sp.Pow), power),
    "square": (lambda a: raw(sp.Pow)(a, 2), lambda a: a * a),
    "abs": (raw(sp.Abs), abs),
    "sqrt": (raw(sp.sqrt), lambda a: mp.sqrt(checked(a, lambda a: a >= 0))),
    "cbrt": (raw(sp.cbrt), lambda a: mp.cbrt(checked(a, lambda a: a >= 0))),
    "log": (raw(sp.log), lambda a: mp.log(checked(a, lambda a: a > 0))),
    "exp": (raw(sp.exp), mp.exp),
    "sin": (raw(sp.sin), mp.sin),
    "cos": (raw(sp.cos), mp.cos),
    "atan": (raw(sp.atan), mp.atan),
    "erf": (raw(sp.erf), mp.erf),
}


def terms(names, unary, binary="+-*/"):
    return st.recursive(
        st.sampled_from([*names, *names, -1, 1, 2, 3]),
        lambda inner: (
            st.tuples(st.sampled_from(binary), inner, inner)
            | st.tuples(st.sampled_from(unary), inner)
        ),
        max_leaves=4,
    )


def claims(terms):
    relations = st.tuples(st.sampled_from(list(RELATIONS)), terms, terms)
    return relations | st.tuples(st.sampled_from("&|"), relations, relations)


def written(tree):
    if not isinstance(tree, tuple):
        return SYMBOLS[tree] if tree in SYMBOLS else sp.S(tree)
    head, *args = tree
    args = map(written, args)
    if head in ("&", "|"):
        # Negated twice, or SymPy would make True of `p | ~p` even where p has no value.
        return (sp.And if head == "&" else sp.Or)(*(raw(sp.Not)(raw(sp.Not)(p)) for p in args))
    return raw(sp.Rel)(*args, head) if head in _JUDGED else OPERATIONS[head][0](*args)


def value(tree, point):
    if not isinstance(tree, tuple):
        return point[tree] if tree in point else mp.mpf(tree)
    return OPERATIONS[tree[0]][1](*(value(arg, point) for arg in tree[1:]))


def is_true(claim, point):
    if claim is True:
        return True
    head, left, right = claim
    if head in ("&", "|"):
        return (all if head == "&" else any)(is_true(side, point) for side in (left, right))
    try:
        a, b = value(left, point), value(right, point)
    except NoValue:
        return False
    return _JUDGED[head](snapped((a - b) / (1 + abs(a))), 0)
