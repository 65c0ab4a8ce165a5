"""Expressions as rational functions on a case, and claims as conditions on their signs."""

from collections.abc import Sequence
from functools import reduce
from operator import add, mul

from flint import fmpq, fmpq_poly

from catoptics.prover import expressions as e
from catoptics.prover.algebraic import Algebraic
from catoptics.prover.boxes import Range
from catoptics.prover.budget import seconds_left
from catoptics.prover.elementary import Elementary, congruence
from catoptics.prover.hypotheses import Meaning
from catoptics.prover.meanings import Meanings
from catoptics.prover.ratios import Ratio
from catoptics.prover.semialgebraic import SignCondition, both, either, has_sign, join


class Case(Elementary, Meanings):
    """A part of the domain, and the rational function that each expression equals there."""

    def __init__(self, unknowns: Sequence[e.Uninterpreted], size: int, splits_maxima: bool) -> None:
        super().__init__(size)
        self.unknowns: dict[e.Uninterpreted, int] = {}
        """The variable for each unknown."""
        self.undefined = ""
        """Why some term has no value here, if one has none."""
        self.unsupported = ""
        """Why some relation could not be translated, if one could not."""
        self._values: dict[e.Expression, Ratio] = {}
        self._applications: list[tuple[object, list[Ratio], Ratio]] = []
        self._remainders: dict[int, Ratio] = {}
        self._splits_maxima = splits_maxima
        for unknown in unknowns:
            if not unknown.args:
                self.value(unknown)

    def formula(self, claim: e.Claim, in_doubt: bool | None) -> SignCondition:
        """Where `claim` is true. A relation that cannot be translated counts as `in_doubt`."""
        seconds_left()
        if isinstance(claim, e.Junction):
            return join(claim.every, (self.formula(part, in_doubt) for part in claim.parts))
        try:
            value = self.value(claim.term)
            return claim.signs == e.ANY_SIGN or self.condition(value, claim.signs)
        except e.Undefined as cause:
            self.undefined = str(cause)
            return False
        except e.Unsupported as cause:
            if in_doubt is None:
                raise
            self.exact, self.unsupported = False, str(cause)
            return in_doubt

    def ranges(self) -> dict[e.Uninterpreted, Range]:
        return {unknown: self.box.get(v, Range()) for unknown, v in self.unknowns.items()}

    def value(self, term: e.Expression) -> Ratio:
        if term not in self._values:
            self._values[term] = self.reduced(self._translate(term))
        return self._values[term]

    def _translate(self, term: e.Expression) -> Ratio:
        match term:
            case e.Constant(fmpq() as rational):
                return self.number(rational)
            case e.Constant(Algebraic() as irrational):
                return self._algebraic(irrational)
            case e.Call(operation, args):
                value = self._call(operation, [self.value(arg) for arg in args])
                if operation not in ("add", "mul") and value.constant is None:
                    self.pin(value, term)
                return value
            case e.Uninterpreted():
                value = self._unknown(term)
                (self.unknowns[term],) = value.variables
                return value
            case e.Conditional(when, unless, then, otherwise):
                if self.decide(self.formula(when, None)):
                    return self.value(then)
                if self.decide(self.formula(unless, None)):
                    return self.value(otherwise)
            case e.Foreign(name):
                raise e.Unsupported(f"the prover has no rules for {name}")
        raise e.Undefined(e.NO_VALUE)

    def _call(self, operation: e.Builtin, args: list[Ratio]) -> Ratio:
        match operation:
            case "add":
                return reduce(add, args)
            case "mul":
                return reduce(mul, args)
            case "pow":
                return self._raised(*args)
            case "abs":
                return self._larger(args[0], -args[0])
            case "max":
                return reduce(self._larger, args)
            case "floor":
                return self._floor(*args)
            case "exp":
                return self.exp(*args)
            case "log":
                if not self.has(args[0], e.POSITIVE):
                    raise self._not_real()
                return self.log(*args)
            case "sin":
                return self.rotation(*args).sin
            case "cos":
                return self.rotation(*args).cos
            case "pi":
                return self.pi()
            case "atan" | "erf":
                return (
                    self._application(operation, args, (operation, *args)) if args[0] else args[0]
                )

    def _raised(self, base: Ratio, exponent: Ratio) -> Ratio:
        power = exponent.constant
        if power is None:
            if self.has(base, e.POSITIVE):
                return self.exp(exponent * self.log(base))
            if self.has(base, e.NEGATIVE):
                return self._raised(-base, exponent) * (-1 if self._is_odd(exponent) else 1)
            if self.has(exponent, e.NEGATIVE):
                raise e.Undefined(e.POLE)
            return self.number(int(self.has(exponent, e.ZERO)))
        if power < 0 and not self.is_nonzero(base):
            raise e.Undefined(e.POLE)
        if power.q == 1:
            return base ** int(power.p)
        if not self.has(base, e.NONNEGATIVE):
            raise self._not_real()
        return base if base.top.is_zero() else self.power(base, power)

    def _is_odd(self, exponent: Ratio) -> bool:
        """The parity of a polynomial in whole numbers, on a case that fixes the parity of each."""
        is_whole = all(self.variables[v].integer for v in exponent.variables)
        if not (
            is_whole and exponent.bottom.is_one() and all(c.q == 1 for c in exponent.top.coeffs())
        ):
            raise e.Unsupported("a base may be negative under a symbolic exponent")
        remainders = [fmpq(0)] * self.ring.nvars()
        for v in sorted(exponent.variables):
            remainders[v] = fmpq(int(not self.has(self._remainder(v), e.ZERO)))
        return bool(exponent.top(*remainders).p % 2)

    def _remainder(self, v: int) -> Ratio:
        """A whole variable modulo 2."""
        if v not in self._remainders:
            n = Ratio(self.ring.gen(v))
            self._remainders[v] = rest = n - self._floor(n * fmpq(1, 2)) * 2
            self.assume(either(has_sign(rest, e.ZERO), has_sign(rest - 1, e.ZERO)))
        return self._remainders[v]

    def _not_real(self) -> e.Undefined:
        self.exact = False  # SymPy's complex values might still make the relation true.
        return e.Undefined(e.NOT_REAL)

    def _larger(self, a: Ratio, b: Ratio) -> Ratio:
        first = self.condition(a - b, e.NONNEGATIVE)
        if first is not True and self.condition(a - b, e.NONPOSITIVE) is True:
            return b
        if isinstance(first, bool) or self._splits_maxima:
            return a if self.decide(first) else b
        # A variable in place of a split spares the 2ⁿ cases of n independent maxima.
        for function, args, known in self._applications:
            if function == "max" and (self._same(args, [a, b]) or self._same(args, [b, a])):
                return known

        def law(top: Ratio) -> SignCondition:
            return either(
                both(has_sign(a - b, e.NONNEGATIVE), has_sign(top - a, e.ZERO)),
                both(has_sign(a - b, e.NEGATIVE), has_sign(top - b, e.ZERO)),
            )

        absolute = (a + b).top.is_zero()
        signs = e.NONNEGATIVE if absolute else e.ANY_SIGN
        top = self.variable([a, b], law, signs=signs, meaning=("max", a, b))
        self._applications.append(("max", [a, b], top))
        return top

    def _floor(self, x: Ratio) -> Ratio:
        if x.constant is not None:
            return self.number(fmpq(x.constant.floor()))

        def law(n: Ratio) -> SignCondition:
            return both(has_sign(x - n, e.NONNEGATIVE), has_sign(x - n - 1, e.NEGATIVE))

        return self.variable([x], law, integer=True, meaning=("floor", x))

    def _algebraic(self, number: Algebraic) -> Ratio:
        low, high = number.enclosure(fmpq(1, 2**20))
        root, zero = self.variable(meaning=e.Constant(number)), self.number(0)
        for coefficient in reversed(fmpq_poly(number.polynomial).coeffs()):
            zero = zero * root + coefficient
        for value, signs in (zero, e.ZERO), (root - low, e.POSITIVE), (root - high, e.NEGATIVE):
            self.assume(has_sign(value, signs))
        return root

    def _unknown(self, unknown: e.Uninterpreted) -> Ratio:
        args = [self.value(arg) for arg in unknown.args]
        if args:
            value = self._application(
                unknown.function, args, unknown, unknown.signs, unknown.integer
            )
        else:
            value = self.variable(signs=unknown.signs, integer=unknown.integer, meaning=unknown)
        if unknown.parity is not None:
            self.assume(has_sign(self._remainder(*value.variables) - unknown.parity, e.ZERO))
        if unknown.integer and 0 not in unknown.signs and len(unknown.signs) == 1:
            self.assume(has_sign(value * min(unknown.signs) - 1, e.NONNEGATIVE))
        return value

    def _application(
        self,
        function: object,
        args: list[Ratio],
        meaning: Meaning,
        signs: e.Signs = e.ANY_SIGN,
        whole: bool = False,
    ) -> Ratio:
        """The value of a function of which all that is known is that equal arguments agree."""
        self.exact = False
        earlier = [(those, value) for name, those, value in self._applications if name == function]
        for those, value in earlier:
            if self._same(args, those):
                return value

        def law(new: Ratio) -> SignCondition:
            return join(True, (congruence(args, those, [new - old]) for those, old in earlier))

        inputs = [*args, *(old for _, old in earlier[-1:])]
        value = self.variable(inputs, law, signs=signs, integer=whole, meaning=meaning)
        self._applications.append((function, args, value))
        return value

    def _same(self, these: list[Ratio], those: list[Ratio]) -> bool:
        return all(self.reduced(a - b).top.is_zero() for a, b in zip(these, those, strict=True))
