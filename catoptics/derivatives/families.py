"""A model for each array of parameters, and the partial derivatives of what is read from it."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np

from catoptics.categories.mark import Mark
from catoptics.categories.sets import Set
from catoptics.core import arrows
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import CatopticsError, ModelError, WiringError
from catoptics.core.inputs import require_function
from catoptics.core.scalars import Numbers, Real, brief, floats, is_rational, numbers, symbols
from catoptics.core.tables import require_finite
from catoptics.derivatives.differences import (
    FINEST,
    REACH,
    STEP,
    Difference,
    NoValueThere,
    Staircase,
    difference,
)
from catoptics.dp.flows import per_time
from catoptics.dp.problems import prepared, without_choice
from catoptics.models.flows import DiffusionFlow, RateFlow
from catoptics.models.lifting import DISCRETISE
from catoptics.models.loops import closed
from catoptics.models.pairs import check_model
from catoptics.optics.backup import is_tabular
from catoptics.optics.construction import Optics
from catoptics.semantics.tables.choice import ChoiceRule
from catoptics.semantics.tables.tables import Tables
from catoptics.simulation.legs import require_numbers

_KEPT = 2_000_000
"""Matrix entries up to which the nearby models are kept, and not built again."""


class Partials(NamedTuple):
    """A row for each parameter."""

    slopes: Numbers
    errors: Numbers


class Reading(NamedTuple):
    """An array that is read from a model."""

    change: Callable[[Tables, Real], Numbers]
    """From a nearby model, and how far its parameter was moved, to the change in the array."""
    noise: Numbers
    """The rounding in each entry."""
    fault: Callable[[int], str]
    """What to say of an entry that has no derivative."""
    slack: Numbers | float = 0
    """How large a kink each entry may have. It is infinite where the entry does not matter."""


def _instead(built: object) -> str:
    if isinstance(built, DiffusionFlow):
        return "Solve it on a grid, with states=, and return best.loop"
    if isinstance(built, Arrow):
        return DISCRETISE
    return "Return one model that runs for ever, and leave the solving to differentiate"


class ModelFamily:
    """What the user gave `differentiate`. `model` is the one at the given parameters."""

    def __init__(self, build: object, at: object, choice: object, steps: object) -> None:
        if isinstance(build, Arrow):
            raise WiringError(f"build must be a function from parameters to a model, not {build!r}")
        require_function(build, "build", "an array of parameters")
        self._build, self._choice = cast("Callable[[Numbers], object]", build), choice
        self.has_choices = not isinstance(choice, ChoiceRule | type) and callable(choice)
        """Whether the rule of choice depends on the parameters too."""
        if self.has_choices:
            require_function(choice, "choice", "an array of parameters")
        exact = _vector(at, "at")
        self.is_exact = is_rational(exact) and Fraction in set(map(type, exact))
        self.is_exact &= isinstance(choice, ChoiceRule) and choice.is_exact
        self.at = exact if self.is_exact else floats(exact)
        self.pace: Real | None = None
        """Nearby flows keep the first one's clock, whose pace would have kinks if it followed."""
        self.model = self._model(self.at)
        require_numbers(self.model.step, "differentiate")
        backup = self.model.backup
        if self.is_exact and not (backup.is_rational and backup.is_linear):
            self.is_exact, self.at = False, floats(exact)
        sizes = abs(floats(exact))
        self._steps = STEP * sizes.clip(1) if steps is None else floats(_vector(steps, "steps"))
        if len(self._steps) != len(exact) or self._steps.min() <= 0:
            raise ModelError(f"steps must hold a positive number for each parameter, not {steps!r}")
        self._is_small = 4 * len(exact) * backup.cost <= _KEPT
        self._kept: dict[tuple[int, Real], Tables] = {}

    def _model(self, parameters: Numbers) -> Tables:
        built = self._build(parameters.copy())
        if isinstance(built, RateFlow):
            if self.pace is None:
                self.pace = built.pace + built.discount_rate
            built = built.uniformised(self.pace - built.discount_rate)
        if isinstance(built, Arrow) and built.category in (Mark, Set):
            built = closed(built)
        if not (
            isinstance(built, Arrow) and isinstance(built.category, Optics) and is_tabular(built)
        ):
            raise WiringError(
                "build must return a finite model or flow, a loop or a kernel X -> X, not "
                f"{built.signature if isinstance(built, Arrow) else reprlib.repr(built)}. "
                + _instead(built)
            )
        self.is_loop = built.dom == built.cod
        step: SomeArrow = without_choice(built) if self.is_loop else built
        check_model(step)
        rule = self._choice
        if self.has_choices:
            rule = cast("Callable[[Numbers], object]", rule)(parameters.copy())
        if self.pace is not None:
            rule = per_time(cast(ChoiceRule, rule), step.cod.forward, numbers([self.pace]))
        return cast(Tables, prepared(step, cast(ChoiceRule, rule)))

    def partials(self, reading: Reading) -> Partials:
        found = [self.partial(parameter, reading) for parameter in range(len(self.at))]
        return Partials(np.array([f.slopes for f in found]), np.array([f.errors for f in found]))

    def partial(self, parameter: int, reading: Reading) -> Difference:
        """The derivative of a reading in one parameter. It is refused if there is none."""
        found = (self._exactly if self.is_exact else self._by_differences)(parameter, reading)
        if found.is_rough.any():
            raise self.refusal(parameter, reading.fault(int(found.is_rough.argmax())))
        return found

    def refusal(self, parameter: int, why: str) -> ModelError:
        at = brief(self.at[parameter])
        return ModelError(f"there is no derivative in parameter {parameter} at {at}: {why}")

    def _by_differences(self, parameter: int, reading: Reading) -> Difference:
        def change(shift: float) -> Numbers:
            try:
                return reading.change(self._nearby(parameter, shift), shift)
            except Exception as fault:
                if abs(shift) <= 4 * step:
                    raise
                raise NoValueThere from fault  # So far off, `build` is free to fail in any way.

        step = 2.0 ** math.floor(math.log2(self._steps[parameter]))  # So that adding it is exact.
        size = min(abs(self.at[parameter]) or 1, step / STEP)
        while True:
            try:
                return difference(change, reading.noise, step, FINEST * size, reading.slack, REACH)
            except Staircase:
                raise self.refusal(
                    parameter,
                    "the model moves by small jumps. If they come from rounding in build, by "
                    "float32 or by large numbers that cancel, compute it more accurately. If they "
                    "are meant, give steps= under 1/2000 of the distance between them",
                ) from None
            except NoValueThere as fault:
                if step <= STEP * size:
                    why = f"build fails on both sides of it, with this error: {fault.__cause__}"
                    raise self.refusal(parameter, why) from fault.__cause__
            except _Reshaped as fault:
                if step <= FINEST * size:
                    raise self.refusal(parameter, str(fault)) from None
            step /= 16

    def _exactly(self, parameter: int, reading: Reading) -> Difference:
        """With a symbol for the shift, the change is a formula."""
        import sympy

        shift = sympy.Symbol("shift", real=True)
        advice = "For derivatives by differences, give at in floats"
        try:
            changes = reading.change(self._nearby(parameter, shift), shift)
        except (CatopticsError, NoValueThere, _Reshaped, TypeError, AttributeError) as fault:
            raise ModelError(
                f"for exact derivatives build must take a symbol for parameter {parameter}, and "
                f"it fails: {fault.__cause__ or fault}. {advice}"
            ) from fault
        # `until` gives formulas of one case, which says where they have no pole.
        formulas = [
            sympy.S(each).replace(
                lambda f: f.is_Piecewise and len(f.args) == 1, lambda f: f.args[0][0]
            )
            for each in changes.tolist()
        ]
        if not all(f.is_rational_function(shift) and f.subs(shift, 0) == 0 for f in formulas):
            raise ModelError(
                f"for exact derivatives the model must be a ratio of polynomials in parameter "
                f"{parameter}. {advice}"
            )
        slopes = numbers(f.diff(shift).subs(shift, 0) for f in formulas) + Fraction(0)
        return Difference(slopes, 0 * slopes, np.zeros(len(slopes), bool))

    def _nearby(self, parameter: int, shift: Real) -> Tables:
        if (parameter, shift) in self._kept:
            return self._kept[parameter, shift]
        moved = self.at.copy()
        moved[parameter] += shift
        try:
            with np.errstate(all="ignore"):
                model = self._model(moved)
        except (ModelError, ValueError, ArithmeticError) as fault:
            raise NoValueThere from fault
        if (theirs := model.step.dom.forward) != (ours := self.model.step.dom.forward):
            why = arrows.difference(ours, theirs)
            raise _Reshaped(f"the states or the legal actions change with it: {why}")
        if model.step.sign != self.model.step.sign:
            raise _Reshaped("the model changes between rewards and costs")
        if self._is_small:
            self._kept[parameter, shift] = model
        return model


class _Reshaped(Exception):
    """A nearby model is no longer one of the same problem."""


def _vector(given: object, what: str) -> Numbers:
    array = given if isinstance(given, np.ndarray) else np.array(given, object)
    if array.ndim != 1 or not array.size:
        raise WiringError(
            f"{what} must list a number for each parameter, such as [0.5], not "
            f"{reprlib.repr(given)}"
        )
    place = f"position {{}} of {what}".format
    if free := symbols(found := numbers(array, place)):
        raise ModelError(
            f"{what} needs numbers, not the symbol {min(free, key=str)}. For a formula, "
            "differentiate that of evaluate with SymPy"
        )
    return require_finite(found, "parameter", place)
