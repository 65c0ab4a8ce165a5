"""What the learners that are dataclasses share."""

from dataclasses import dataclass, fields
from functools import cached_property


@dataclass(frozen=True, repr=False)
class Settings:
    """A learner is its settings. Whatever it compiles from them is made again after pickling."""

    def __getstate__(self) -> dict[str, object]:
        cached = (
            name
            for name in vars(self)
            if isinstance(getattr(type(self), name, None), cached_property)
        )
        return {name: vars(self)[name] for name in vars(self).keys() - cached}

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self) if field.repr)
        changed = (f"{field.name}={value!r}" for field, value in given if value != field.default)
        return f"{type(self).__name__}({', '.join(changed)})"
