"""The error that users are meant to read."""


class InputError(Exception):
    """A mistake in what the user supplied. The message names the file, the cause and the remedy."""
