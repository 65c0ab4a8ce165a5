"""A policy `X -> A`, lifted to the optic `(X, R) -> (X @ A, R)` that passes payoffs back."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import singledispatch
from typing import Any, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.affine import may_lie_within
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Lookup, Set, SetCat, name_of
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Sub, as_product
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real, Scalar, brief, numbers
from catoptics.core.tables import Array, constant, is_constant, lookup
from catoptics.models.pairs import Acting, Decisions, Pairs, is_model, regrouped, states_and_actions
from catoptics.models.stages import Model, backward_pass, forward_pass
from catoptics.numerics.algebra import add, product
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import Optic, Optics, optics_of
from catoptics.optics.finite import Finitary

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
O = TypeVar("O")
P = TypeVar("P")
Q = TypeVar("Q")
U = TypeVar("U")
X = TypeVar("X")
Y = TypeVar("Y")

Step: TypeAlias = Optic[Optics[C, C, D], tuple[X, A], Real, X, Real]
"""A decision process in any category."""

Beside: TypeAlias = Optic[Finitary, tuple[tuple[X, A], tuple[U, B]], P, tuple[X, U], P]
"""The tensor of two finite models."""

Rule: TypeAlias = Callable[[X], A] | Mapping[X, A] | Sequence[A] | Array
"""An action for each state: a function, a mapping, or an array in the order of the states."""

# The function is repeated from `Rule`, where mypy would not find the type of a lambda's argument.
Policy: TypeAlias = Arrow[C, X, A] | Arrow[SetCat, X, A] | Callable[[X], A] | Rule[X, A]
"""A rule, or an arrow for a stochastic policy."""


@overload
def policy(
    step: Beside[X, A, U, B, P],
    choose: Policy[MarkCat, tuple[X, U], tuple[A, B]],
    name: str | None = None,
) -> Optic[Finitary, tuple[X, U], P, tuple[tuple[X, A], tuple[U, B]], P]: ...
@overload
def policy(
    step: Optic[Optics[C, C, D], tuple[X, A], P, Y, Q],
    choose: Policy[C, X, A],
    name: str | None = None,
) -> Optic[Optics[C, C, D], X, P, tuple[X, A], P]: ...
def policy(step: SomeArrow, choose: object, name: str | None = None) -> object:
    """The optic that closes `step` into a loop: `policy(step, choose) >> step`.

    For a tensor of finite models, `choose` takes the pair of states to the pair of actions.
    """
    optics, whole = optics_of(step), states_and_actions(step)
    if (joint := _jointly(step)) is not None:
        arranged = _passing_back(step, joint, "wire")
        return policy(arranged, cast("Rule[object, object]", choose), name) >> arranged
    if isinstance(choose, Arrow):
        for given, needed in (choose.dom, whole.left), (choose.cod, whole.right):
            if given != needed:
                raise WiringError(
                    f"{choose.signature} is no policy for {step.signature}: "
                    f"{difference(given, needed)}"
                )
    category = optics.forward.category
    name = name or (str(choose) if isinstance(choose, Arrow) else name_of(choose, "π"))
    return _passing_back(step, section(category, step, choose, name), name)


def _passing_back(
    step: Optic[O, X, P, Y, Q], forward: Arrow[C, U, X], name: str
) -> Optic[O, U, P, X, P]:
    """An arrow into the step's domain, as the optic that hands the step's payoffs straight back."""
    optics, payoffs = optics_of(step), step.dom.backward
    if payoffs == R:
        backward = backward_pass(forward.category, I, None, 1, None)
    else:
        backward = optics.backward.coherence(I @ payoffs, payoffs, lambda kept: kept[1])
    made: SomeArrow = optics.optic(forward_pass(forward, remembers=False), backward, name)
    return made


def _jointly(step: SomeArrow) -> SomeArrow | None:
    """If it begins with a tensor of finite models: the wiring from all states and all actions."""
    made = next((first.content for first in terms.steps(step)), None)
    if not isinstance(made, terms.Tensor) or optics_of(step).forward.category != Mark:
        return None
    parts = made.first, made.second
    if is_model(step) or any(as_product(part.dom.forward) is None for part in parts):
        return None
    one, two = (_jointly(part) or Mark.id(part.dom.forward) for part in parts)
    return regrouped(one.dom, two.dom) >> one @ two


@singledispatch
def section(
    category: object, step: Acting[O, X, A, Y], choose: object, name: str
) -> Arrow[Any, X, tuple[X, A]]:
    """The arrow `x -> (x, choose(x))` into the legal pairs, in the forward category."""
    raise WiringError(f"{choose!r} is no policy in {category}")


@section.register(Kleisli)
def _(
    category: Kleisli[C, D], step: Acting[O, X, A, Y], choose: object, name: str
) -> Arrow[C, X, tuple[X, A]]:
    whole, legal = states_and_actions(step), step.dom.forward
    if isinstance(choose, Arrow) and choose.category == category:
        graph = category.graph(choose)
    elif whole.size is None:
        rule = cast("Callable[[X], A]", choose)  # Set.arrow checks it.
        graph = category.graph(category.embed(Set.arrow(whole.left, whole.right, rule, name)))
    else:
        picks = Lookup(whole.left, legal, choice(step, choose).rows)
        graph = category.embed(Set.generator(whole.left, legal, picks, name))
    if isinstance(legal, Sub) and graph.cod != legal:
        graph >>= category.embed(Set.arrow(whole, legal, lambda pair: pair, name))
    return graph


@section.register(MarkCat)
def _(
    category: MarkCat, step: Acting[O, X, A, Y], choose: object, name: str
) -> Arrow[MarkCat, X, tuple[X, A]]:
    pairs = Pairs.of(step)
    if isinstance(choose, Arrow) and choose.category == Mark:
        chances = Mark.matrix(choose)
        picks = chances.recolumned(pairs.n_rows, pairs.rows(chances.rows, chances.columns))
    else:
        picks = Sparse(pairs.n_rows, choice(step, choose).rows)
    return Mark.generator(pairs.states, pairs.legal, picks, name)


def choice(step: Acting[O, X, A, Y], choose: object) -> Decisions[X, A]:
    """A deterministic policy of a finite model, read once and checked."""
    pairs = Pairs.of(step)
    if isinstance(choose, Decisions) and choose.pairs.legal == pairs.legal:
        return choose
    chosen = _chosen(pairs.states, choose)
    if isinstance(chosen[0], Mapping):
        raise WiringError(
            "a stochastic policy is an arrow: wrap the function in Mark.kernel(X, A, ...)"
        )
    actions = pairs.actions.positions(
        chosen, lambda k: f", yet the policy takes it in {pairs.state(k)}"
    )
    return Decisions(pairs, pairs.rows(np.arange(len(chosen)), actions))


def _chosen(states: Ob[X], choose: object) -> list[Any]:
    if isinstance(choose, Mapping):
        choose = lookup(choose, "the policy")
    if is_constant(choose) or (isinstance(choose, Arrow) and choose.category != Set):
        hint = ". Give its .policy" * hasattr(choose, "policy")
        hint += ". Give hidden.closed(step, controller) alone" * hasattr(choose, "follow")
        raise WiringError(f"{clipped(repr(choose))} is not a function from states to actions{hint}")
    if callable(choose):
        require_function(choose, "the policy", "a state")
        return list(map(choose, states))
    if hasattr(choose, "shape"):
        array = choose
    elif isinstance(choose, Sequence):
        array = np.fromiter(choose, object)
    else:
        raise WiringError(f"a policy's actions need an order, which {reprlib.repr(choose)} lacks")
    return list(states.flat(array, "the policy").tolist())


def epsilon_greedy(step: Model[X, A], choose: Rule[X, A], epsilon: Scalar) -> Arrow[MarkCat, X, A]:
    """The policy that follows `choose`, but with chance `epsilon` takes any legal action."""
    pairs, share = Pairs.of(step), constant(epsilon, "epsilon")
    if not may_lie_within(share, 1):
        raise ModelError(f"epsilon is {brief(share)}, which is outside [0, 1]")
    counts = np.diff(pairs.starts)
    even = np.repeat(numbers(share * Fraction(1, count) for count in counts.tolist()), counts)
    explore = Sparse(pairs.n_rows, np.arange(pairs.n_rows), pairs.starts, even)
    rest = np.repeat(numbers([1 - share]), len(counts))
    exploit = Sparse(pairs.n_rows, choice(step, choose).rows, None, rest)
    action = Mark.wire(pairs.legal, pairs.actions, lambda pair: pair[1])
    chances = product([add(explore, exploit), *Mark.factors(action)])
    return Mark.generator(pairs.states, pairs.actions, chances, "ε-greedy")
