"""Errors whose message is written for the user, and a description of any error for a log."""

from pathlib import Path
from traceback import extract_tb


class InputError(ValueError):
    """Something that the user gave cannot be used; the message says what and why."""


class StoreUnavailableError(OSError):
    """The database is busy, full or unreachable. The transaction was rolled back."""


class StoredFormatError(InputError):
    """Something in the store is not in a format that this version of Trustcast reads."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(name, fault)

    def __str__(self) -> str:
        return f"The stored format of {self.args[0]} is wrong: {self.args[1]}"


def describe(error: BaseException) -> str:
    """Safe to log. Another library's message may quote data, so only its type and stack are."""
    if isinstance(error, InputError | OSError) or type(error).__module__.startswith("kafka"):
        return str(error) or type(error).__name__
    frames = [
        f"{Path(frame.filename).name}:{frame.lineno}" for frame in extract_tb(error.__traceback__)
    ]
    return f"{type(error).__name__} at {' > '.join(frames[-8:])}"
