"""Building expressions, substituting in them and differentiating them. Nothing is simplified."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from flint import fmpq

from catoptics.prover import expressions as e


def number(p: int | fmpq, q: int = 1) -> e.Expression:
    return e.Constant(fmpq(p) / q)


def call(operation: e.Builtin, *args: e.Expression) -> e.Expression:
    return e.Call(operation, args)


def total(*terms: e.Expression) -> e.Expression:
    return call("add", *terms) if len(terms) > 1 else terms[0] if terms else number(0)


def product(*factors: e.Expression) -> e.Expression:
    return call("mul", *factors) if len(factors) > 1 else factors[0] if factors else number(1)


def power(x: e.Expression, exponent: int | fmpq) -> e.Expression:
    return x if exponent == 1 else call("pow", x, number(exponent))


def negative(x: e.Expression) -> e.Expression:
    return product(number(-1), x)


def minus(x: e.Expression, y: e.Expression) -> e.Expression:
    return total(x, negative(y))


def over(x: e.Expression, y: e.Expression) -> e.Expression:
    return product(x, power(y, -1))


def by_sign(
    term: e.Expression, signs: e.Signs, then: e.Expression, otherwise: e.Expression
) -> e.Expression:
    when, unless = e.Relation(term, signs), e.Relation(term, e.ANY_SIGN - signs)
    return e.Conditional(when, unless, then, otherwise)


def defined(x: e.Expression) -> e.Claim:
    return e.Relation(x, e.ANY_SIGN)


def opposite(claim: e.Claim) -> e.Claim:
    """That `claim` is false, and not for want of a value."""
    if isinstance(claim, e.Junction):
        return e.Junction(not claim.every, tuple(map(opposite, claim.parts)))
    return e.Relation(claim.term, e.ANY_SIGN - claim.signs)


@lru_cache(maxsize=1 << 14)
def unknowns_in(node: e.Expression | e.Claim) -> frozenset[e.Uninterpreted]:
    parts: tuple[e.Expression | e.Claim, ...] = ()
    match node:
        case e.Uninterpreted(_, args):
            return frozenset({node}).union(*map(unknowns_in, args))
        case e.Call(_, parts) | e.Junction(_, parts):
            pass
        case e.Conditional(when, unless, then, otherwise):
            parts = when, unless, then, otherwise
        case e.Relation(term):
            parts = (term,)
    return frozenset[e.Uninterpreted]().union(*map(unknowns_in, parts))


class Substitution:
    """Puts expressions in place of symbols."""

    def __init__(self, values: Mapping[e.Uninterpreted, e.Expression]) -> None:
        self._symbols = frozenset(values)
        self._done = dict[e.Expression, e.Expression](values.items())

    def __call__(self, term: e.Expression) -> e.Expression:
        if term not in self._done:
            self._done[term] = self._replaced(term) if unknowns_in(term) & self._symbols else term
        return self._done[term]

    def claim(self, claim: e.Claim) -> e.Claim:
        if isinstance(claim, e.Junction):
            return e.Junction(claim.every, tuple(map(self.claim, claim.parts)))
        return e.Relation(self(claim.term), claim.signs)

    def _replaced(self, term: e.Expression) -> e.Expression:
        match term:
            case e.Call(operation, args):
                return call(operation, *map(self, args))
            case e.Conditional(when, unless):
                branches = self(term.then), self(term.otherwise)
                return e.Conditional(self.claim(when), self.claim(unless), *branches)
        raise e.Unsupported("the symbol is an argument of an uninterpreted function")


def at(term: e.Expression, x: e.Uninterpreted, value: e.Expression) -> e.Expression:
    return Substitution({x: value})(term)


_DERIVATIVES: dict[e.Builtin, Callable[[e.Expression], e.Expression]] = {
    "exp": lambda u: call("exp", u),
    "log": lambda u: power(u, -1),
    "sin": lambda u: call("cos", u),
    "cos": lambda u: negative(call("sin", u)),
    "atan": lambda u: power(total(number(1), power(u, 2)), -1),
    "erf": lambda u: product(
        number(2), power(call("pi"), fmpq(-1, 2)), call("exp", negative(power(u, 2)))
    ),
}


def derivative(term: e.Expression, x: e.Uninterpreted) -> e.Expression:
    """The derivative, on any interval of x where both it and `term` have values.

    It raises `Unsupported` unless x is only under functions that are continuous wherever they have
    a value. So a term that has a derivative here is continuous wherever it has a value.
    """

    @cache
    def slope(u: e.Expression) -> e.Expression:
        if u is x or x not in unknowns_in(u):
            return number(int(u is x))
        match u:
            case e.Call("add", args):
                return total(*(slope(arg) for arg in args if x in unknowns_in(arg)))
            case e.Call("mul", args):
                varying = (k for k, arg in enumerate(args) if x in unknowns_in(arg))
                return total(*(product(*args[:k], slope(args[k]), *args[k + 1 :]) for k in varying))
            case e.Call("pow", (base, e.Constant(fmpq() as n))):
                return product(number(n), power(base, n - 1), slope(base))
            case e.Call(operation, (arg,)) if operation in _DERIVATIVES:
                return product(_DERIVATIVES[operation](arg), slope(arg))
        raise e.Unsupported("it may have no derivative")

    return slope(term)
