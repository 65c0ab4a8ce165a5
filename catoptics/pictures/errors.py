"""What a picture refuses."""

from catoptics.core.errors import CatopticsError


class PictureError(CatopticsError):
    """A picture that cannot be made or saved as asked."""
