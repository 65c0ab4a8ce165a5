"""What can go wrong in setting up learning."""

from catoptics.core.errors import CatopticsError


class LearningError(CatopticsError):
    """A rate, an environment or an experiment that cannot be learned with."""
