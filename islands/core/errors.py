"""Errors and warnings whose message is fit to show a user as one line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class IslandsError(Exception):
    """A failure that the message explains without a traceback."""


class InputError(IslandsError, ValueError):
    """A mistake in the user's data or settings. The message names cause and cure."""


class DivergenceError(IslandsError, ArithmeticError):
    """A simulation ran away. The message says where."""


class WriteError(InputError):
    """A file could not be written. What was saved before it is whole."""


class UnknownFormatError(InputError):
    """Takes the file's name."""

    def __str__(self) -> str:
        return f"{self.args[0]} has a format that this release doesn't know; upgrade islands"


class ExtrapolationWarning(UserWarning):
    """An input has left the range that the model was fitted on."""


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """The message of any mistake in the block begins with this `place`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place} {error}") from None


def shown(text: str) -> str:
    """A user's text as a message quotes it: short, and on one line."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(map(shown, names[:most])) + f" and {len(names) - most} more" * (len(names) > most)
