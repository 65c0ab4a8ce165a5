"""What can go wrong in setting up learning."""

from catoptics.core.errors import CatopticsError


class LearningError(CatopticsError):
    """A rate, an environment or an experiment that cannot be learned with."""


def attach(error: BaseException, name: str, work: object, what: str) -> None:
    """Let an error carry the work that it cut short, as its attribute `name`."""
    note = f"{what} is this error's attribute `{name}`."
    # Through `vars`, since an exception may be a frozen dataclass.
    vars(error).update({name: work, "__notes__": [*getattr(error, "__notes__", ()), note]})
