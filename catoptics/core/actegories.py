"""Actegories: a monoidal category M acting on a category C.

The action `P • X` is written `P @ X`, and typed `tuple[P, X]`. It is functorial in both places
(`lift` and `whisker`), and coherent: `I • X ≅ X` and `(P @ Q) • X ≅ P • (Q • X)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from catoptics.core.arrows import Arrow
from catoptics.core.categories import Category, Monoidal
from catoptics.core.objects import Ob

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
M = TypeVar("M")
P = TypeVar("P")
Q = TypeVar("Q")


class Actegory(ABC, Generic[M, C]):
    """An action of `acting` on `category`."""

    def __init__(self, acting: Monoidal[M], category: Category[C]) -> None:
        self.acting, self.category = acting, category

    @abstractmethod
    def whisker(self, residual: Ob[P], arrow: Arrow[C, A, B]) -> Arrow[C, tuple[P, A], tuple[P, B]]:
        """`residual • arrow`."""

    @abstractmethod
    def lift(self, arrow: Arrow[M, P, Q], ob: Ob[A]) -> Arrow[C, tuple[P, A], tuple[Q, A]]:
        """`arrow • ob`."""

    @abstractmethod
    def coherence(self, dom: Ob[A], cod: Ob[B], shuffle: Callable[[A], B]) -> Arrow[C, A, B]:
        """The coherence isomorphism that regroups as `shuffle` does.

        If `category` is monoidal, this includes `(P • X) @ (Q • Y) ≅ (P @ Q) • (X @ Y)`.
        """

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Actegory)
            and type(self) is type(other)
            and (self.acting, self.category) == (other.acting, other.category)
        )

    def __hash__(self) -> int:
        return hash((self.acting, self.category))

    def __repr__(self) -> str:
        return f"<{self.acting} acting on {self.category}>"


class TensorAction(Actegory[M, C]):
    """`P • X = F(P) @ X`, for a strong monoidal functor F that keeps objects."""

    category: Monoidal[C]

    def __init__(self, acting: Monoidal[M], category: Monoidal[C]) -> None:
        super().__init__(acting, category)

    @abstractmethod
    def embed(self, arrow: Arrow[M, P, Q]) -> Arrow[C, P, Q]:
        """The functor F."""

    def whisker(self, residual: Ob[P], arrow: Arrow[C, A, B]) -> Arrow[C, tuple[P, A], tuple[P, B]]:
        return self.category.id(residual) @ arrow

    def lift(self, arrow: Arrow[M, P, Q], ob: Ob[A]) -> Arrow[C, tuple[P, A], tuple[Q, A]]:
        return self.embed(arrow) @ self.category.id(ob)

    def coherence(self, dom: Ob[A], cod: Ob[B], shuffle: Callable[[A], B]) -> Arrow[C, A, B]:
        return self.category.wire(dom, cod, shuffle)


class SelfAction(TensorAction[C, C]):
    """A monoidal category acting on itself by its tensor."""

    def __init__(self, category: Monoidal[C]) -> None:
        super().__init__(category, category)

    def embed(self, arrow: Arrow[C, P, Q]) -> Arrow[C, P, Q]:
        return arrow
