"""Running a user's function on floats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories import probes
from catoptics.categories.euc.coordinates import dimension, elements, flattened, nested
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob, Space
from catoptics.core.scalars import Numbers, floats, numbers

A = TypeVar("A")
B = TypeVar("B")

_REPEATS_AFTER_A_DRAW = 64


class NoiseError(ModelError):
    """A function that gives two answers at one point."""


@dataclass(eq=False)
class OnFloats(Generic[A, B]):
    """A function of elements, as one of columns. Its first use checks that it is a function."""

    dom: Ob[A]
    cod: Ob[B]
    function: Callable[[A], B]
    name: str
    is_vectorised: bool = False
    is_checked: bool = False

    def __call__(self, points: Numbers) -> Numbers:
        if not self.is_checked and points.shape[1]:
            self._require_one_answer(points[:, :: -(-points.shape[1] // 4)])
            self.is_checked = True
        return self._run(points)

    def try_out(self, points: Numbers) -> bool:
        """Whether it has a value at any of these points. Two values at one are an error."""
        has_value = False
        for point in points.T:
            try:
                with np.errstate(all="ignore"):
                    self._require_one_answer(point[:, None])
            except NoiseError:
                raise
            except Exception:  # The point may lie outside the function's domain.
                continue
            has_value = True
        return has_value

    def _require_one_answer(self, points: Numbers) -> None:
        reached, first = probes.Reach(self.function), self._run(points)
        for _ in range(_REPEATS_AFTER_A_DRAW if reached.has_drawn() else 1):
            again = self._run(points)
            if not (is_same := np.isclose(first, again, 1e-14, 0, True).all(axis=0)).all():
                k = int(is_same.argmin())
                one, two = (elements(self.cod, results)[k] for results in (first, again))
                raise NoiseError(
                    f"{self.name} gives {one!r} and then {two!r} at "
                    f"{elements(self.dom, points)[k]!r}, so it is no function. Leave the draw "
                    "out, and use Gauss.arrow(dom, cod, mean, std=...) or Stoch.arrow(..., noise=)"
                )

    def _run(self, points: Numbers) -> Numbers:
        if self.is_vectorised:
            return self._all_at_once(points)
        given, results = elements(self.dom, points), list[object]()
        try:
            for element in given:
                results.append(self.function(element))
        except (ArithmeticError, ValueError) as fault:
            raise ModelError(f"{self.name} has no real value at {element!r}: {fault}") from fault
        if not isinstance(self.cod, Space) or self.cod.dimension != 1:
            results = [x for result in results for x in flattened(self.cod, result)]
        results = [bool(x) if getattr(x, "is_Boolean", False) else x for x in results]
        size = dimension(self.cod)
        found = numbers(results, lambda k: f"{given[k // size]!r} in {self.name}")
        return floats(found).reshape(len(given), size).T

    def _all_at_once(self, points: Numbers) -> Numbers:
        """Each coordinate of the element is an array."""
        results = flattened(self.cod, self.function(nested(self.dom, points.copy())), is_batch=True)
        try:
            return floats([np.broadcast_to(result, points.shape[1]) for result in results])
        except ValueError:
            raise ModelError(
                f"{self.name} is vectorised, so for {points.shape[1]} points it must give that "
                f"many numbers in each coordinate of {self.cod}. Or leave out vectorised=True"
            ) from None
