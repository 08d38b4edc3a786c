"""Errors and warnings whose message is fit to show a user as one line."""


class IslandsError(Exception):
    """A failure that the message explains without a traceback."""


class InputError(IslandsError, ValueError):
    """A mistake in the user's data or settings. The message names cause and cure."""


class DivergenceError(IslandsError, ArithmeticError):
    """A simulation ran away. The message says where."""


class UnknownFormatError(InputError):
    """Takes the file's name."""

    def __str__(self) -> str:
        return f"{self.args[0]} has a format that this release doesn't know; upgrade islands"


class ExtrapolationWarning(UserWarning):
    """An input has left the range that the model was fitted on."""
