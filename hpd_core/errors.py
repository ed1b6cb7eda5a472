"""The error that users are meant to read."""


class InputError(Exception):
    """A mistake in what the user supplied. The message names the file, the cause and the remedy."""


def explanation(error: InputError | OSError) -> str:
    """The one line that the user gets."""
    remedy = (
        ". Check that the drive is connected, can be written to, and has room." if isinstance(error, OSError) else ""
    )
    return f"Error: {error}{remedy}"
