"""The error that users are meant to read."""

from collections.abc import Sequence


class InputError(Exception):
    """A mistake in what the user supplied. The message names the file, the cause and the remedy."""


def some_of(items: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """The first few, and how many are left out."""
    more = [f"and {len(items) - most} more"] if len(items) > most + 1 else items[most:]
    return separator.join([*items[:most], *more])


def explanation(error: InputError | OSError) -> str:
    """The one line that the user gets."""
    remedy = (
        ". Check that the drive is connected, can be written to, and has room." if isinstance(error, OSError) else ""
    )
    return f"Error: {error}{remedy}"
