"""The verifier's questions, for a diffusion: the HJB equation, and the verification theorem.

By Itô's formula, a smooth solution V of the HJB equation is the value if the process stays in the
domain, its noise term is a true martingale, and `exp(-ρt) E V(xₜ)` tends to 0. The first two hold
for a linear equation, and the third is then a matter of eigenvalues, as it is in discrete time.
The conditions on the state are state constraints: a plan that breaks them is no rival.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from catoptics.categories.euc.formulas import column
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss
from catoptics.core.errors import ModelError, UndecidedError, WiringError
from catoptics.core.finite import I
from catoptics.core.objects import R
from catoptics.core.scalars import symbols
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.prover import Verdict
from catoptics.verify import variables
from catoptics.verify.continuous import ContinuousQuestion, Keywords, own_value
from catoptics.verify.deviations import is_smooth, no_better_action, no_ponzi_scheme
from catoptics.verify.domains import Obligation, defined, equal, exact, in_turn, replaced
from catoptics.verify.execution import definedness, require_formulas, results
from catoptics.verify.transversality import transversality


class DiffusionQuestion(ContinuousQuestion):
    def __init__(
        self,
        flow: SomeDiffusionFlow,
        policy: object,
        value: object,
        given: object,
        keywords: Keywords,
        any_action: bool,
    ) -> None:
        generator, self._rate = flow.generator, exact(flow.discount_rate)
        if not generator.is_pure:
            raise UndecidedError(f"{flow} has jumps or finite parts beside its diffusion")
        if keywords.bound is not None:
            raise WiringError("bound= is for models in discrete time")
        if policy is not None and not flow.is_closed:
            state = variables.named(generator.cod, keywords.state, "state")
            policy = variables.as_function(generator.cod, generator.pairs.right, state, policy)
            if not state:
                variables.refuse_strays("the policy", [policy], flow.symbols)
        self._flow, self._closed = flow, flow.closed(policy)
        require_formulas(self._closed.payoff, *self._closed.generator.arrows)
        if is_own := value is None:
            if not self._closed.is_linear:
                raise ModelError(f"{flow} is not linear-quadratic under the policy. Give its value")
            value = own_value(self._closed.step)
        # A stage with the same parts names the state and the action, and finds the domain.
        parts = [as_arrow(I, R, flow.discount_rate, "the discount rate"), *generator.arrows]
        parts += [Gauss.normal(generator.cod, cov=noise.covariance) for noise in generator.noises]
        step = flow.paying(generator.drift, flow.payoff, 1)
        super().__init__(step, policy, value or 0, given, keywords, any_action, parts)
        if is_own:
            self._loop, self._is_summable = self._closed.step, value is not None
        if given is None and symbols(self._rate):
            self._domain = self._domain.where(self._rate > 0)
        negative = f"the discount rate {self._rate} is negative"
        self._domain.require([Obligation(sympy.Ge(self._rate, 0, evaluate=False), negative)])

    def _motion(self, flow: SomeDiffusionFlow) -> tuple[Expr, sympy.Matrix, sympy.Matrix]:
        """Its payoff, drift and covariance, at the state and at the action if it has one."""
        point = self._state if flow.is_closed else self._state + self._action
        covariance = sympy.Matrix(flow.generator.covariance(column(point))[..., 0])
        drift = sympy.Matrix(results(flow.generator.drift, point))
        return results(flow.payoff, point)[0], drift, covariance

    @cached_property
    def _own(self) -> tuple[Expr, sympy.Matrix, sympy.Matrix]:
        return self._motion(self._closed)

    def _change(self, value: Expr, drift: sympy.Matrix, covariance: sympy.Matrix) -> Expr:
        """Itô's formula: the rate at which `value` is expected to change."""
        curvature = sympy.hessian(value, self._state)
        return _gradient(value, self._state).dot(drift) + (covariance * curvature).trace() / 2

    def _expected(self, value: Expr) -> Expr:
        """The generator of the closed loop, with its discounting."""
        return self._change(value, *self._own[1:]) - self._rate * value

    def fixpoint(self) -> Iterator[Verdict]:
        if not is_smooth(self._value, self._state):
            raise UndecidedError("Itô's formula needs a value without kinks or pieces")
        yield from in_turn(self._definedness, self._bellman_equation)

    def _definedness(self) -> Iterator[Verdict]:
        arrows = self._claimed, self._closed.payoff, *self._closed.generator.arrows
        claims = [claim for arrow in arrows for claim in definedness(arrow, self._state)]
        slopes = _gradient(self._value, self._state)
        yield self._domain.judge(
            [*claims, *(Obligation(defined(x), "the value has no derivative") for x in slopes)]
        )

    def _bellman_equation(self) -> Iterator[Verdict]:
        residual = self._own[0] + self._expected(self._value)
        yield self._domain.judge([Obligation(equal(residual, 0), "the HJB equation fails")])

    def convergence(self) -> Iterator[Verdict]:
        _, drift, covariance = self._own
        if not _is_linear(drift, covariance, self._state):
            raise UndecidedError(
                "it solves the HJB equation, but transversality is known only where the policy "
                "makes the drift and the standard deviation affine in the state"
            )
        for fact in self._confines:
            if not (fact.is_Relational and self._is_geometric(fact.lhs - fact.rhs)):
                raise UndecidedError(f"under the policy, the state may not keep to {fact}")
        yield self._fades(self._value)

    def _fades(self, value: Expr) -> Verdict:
        """Whether `exp(-ρt) E value(xₜ)` tends to 0. Itô's formula holds in the mean for
        polynomials, and for powers and logs of geometric Brownian motions: they have moments."""
        for part in value.atoms(sympy.Pow, sympy.Function):
            if part.has(*self._state) and not (part.is_Pow and part.is_polynomial(*self._state)):
                is_plain = isinstance(part, sympy.Pow | sympy.log)
                is_plain &= not any(x.has(*self._state) for x in part.args[1:])
                if not self._is_geometric(part.args[0] if is_plain else part):
                    return Verdict("undecided", f"it is a fixpoint, but {part} may have no mean")
        return transversality(value, self._expected, self._state, self._domain, _decays)

    def _is_geometric(self, quantity: Expr) -> bool:
        """Whether its drift and its noise are fixed shares of it, so that it keeps its sign."""
        _, drift, covariance = self._own
        slopes = _gradient(quantity, self._state)
        shares = self._change(quantity, drift, covariance), slopes.dot(covariance * slopes)
        shares = shares[0] / quantity, shares[1] / quantity**2
        return not any(sympy.cancel(share).has(*self._state) for share in shares)

    def optimality(self) -> Iterator[Verdict]:
        chosen, sign = self._chosen, self._flow.sign
        yield from self._legality()
        payoff, drift, covariance = self._motion(self._flow)
        value, reward = sign * self._value, sign * payoff
        gain = reward + self._change(value, drift, covariance)
        point, pairs = self._state + self._action, self._pairs
        verdict = no_better_action(
            gain, self._rate * value, chosen, self._legal, self._domain, pairs
        )
        # The square of a standard deviation can have a value where that has none.
        stds = (std for std, _ in self._flow.generator.noises if verdict.refuted)
        if not all(pairs.shows(x.statement) for std in stds for x in definedness(std, point)):
            raise UndecidedError(
                "std may not be defined at a legal action. Rule that out with given="
            )
        yield verdict
        # Another plan's total is now at most V(x), unless it ends by driving V far below 0.
        discount = 1 / (1 + self._rate)
        if covariance.is_zero_matrix or (
            _is_linear(drift, covariance, point) and _has_degree(value, self._state, 2)
        ):
            verdict = no_ponzi_scheme(value, reward, discount, self._state, self._action, pairs)
            if verdict.proved:
                return
        is_above = self._domain.shows(sympy.Ge(value, 0, evaluate=False))
        if not (is_above or self._has_prices(value, reward, drift)):
            yield Verdict(
                "undecided",
                "no action is better, but putting a loss off for ever was not ruled out",
            )

    def _has_prices(self, value: Expr, reward: Expr, drift: sympy.Matrix) -> bool:
        """The sufficient maximum principle, which covers a value such as `-1 / wealth`.

        Price any plan's state x by `p = ∇V(y)`, where y follows the policy. If reward plus the
        expected change of `exp(-ρt) p·x` is greatest at the policy's own state and action, and
        `p·x >= 0`, no plan gains more than the limit of `exp(-ρt) E p·y`.
        """
        state, point = self._state, self._state + self._action
        prices = _gradient(value, state)
        if not self._fades(sympy.simplify(prices.dot(state))).proved:
            return False
        at = {x: sympy.Dummy(x.name, **x.assumptions0) for x in state}
        noises = zip(self._flow.generator.noises, self._closed.generator.noises, strict=True)
        joint = sympy.zeros(len(state))
        for (theirs, matrix), (ours, _) in noises:
            stds = results(theirs, point), results(ours, list(at.values()))
            joint += sympy.Matrix(np.outer(*stds) * matrix)
        worth = prices.xreplace(at).dot(state)
        gain = reward + prices.xreplace(at).dot(drift)
        gain += (joint * prices.jacobian(state).xreplace(at)).trace()
        gain += prices.applyfunc(self._expected).xreplace(at).dot(state)
        best = at | {a: rule.xreplace(at) for a, rule in self._chosen.items()}
        facts = [replaced(fact, at) for fact in self._confines]
        both, legal = self._pairs.where(*facts), [*self._confines, *self._legal]
        if not both.shows(sympy.Ge(worth, 0, evaluate=False)):
            return False
        return no_better_action(gain, gain.xreplace(best), best, legal, both, both).proved


def _gradient(value: Expr, state: Sequence[Symbol]) -> sympy.Matrix:
    return sympy.Matrix([value.diff(x) for x in state])


def _has_degree(formula: Expr, point: Sequence[Symbol], most: int) -> bool:
    formula = sympy.cancel(formula) if not formula.is_polynomial(*point) else formula
    return bool(formula.is_polynomial(*point) and sympy.total_degree(formula, *point) <= most)


def _is_linear(drift: sympy.Matrix, covariance: sympy.Matrix, point: Sequence[Symbol]) -> bool:
    return all(_has_degree(x, point, 1) for x in drift) and all(
        _has_degree(x, point, 2) for x in covariance
    )


def _decays(coefficients: list[Expr]) -> Boolean:
    """Routh and Hurwitz's test that all roots have negative real parts, from the leading 1."""
    upper, lower, tests = coefficients[::2], coefficients[1::2], []
    while lower and sympy.false not in tests:
        tests.append(sympy.Gt(lower[0], 0))
        pairs = zip_longest(upper[1:], lower[1:], fillvalue=0)
        upper, lower = lower, [lower[0] * a - upper[0] * b for a, b in pairs]
    return sympy.And(*tests)
