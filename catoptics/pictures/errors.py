"""What a picture refuses."""

from catoptics.core.errors import CatopticsError


class PictureError(CatopticsError):
    """A picture that cannot be made or saved as asked."""


def require_count(count: object, least: int, what: str) -> None:
    if not isinstance(count, int) or count < least:
        raise PictureError(f"{what} must be a whole number of at least {least}, not {count!r}")
