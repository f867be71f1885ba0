"""The names of models: a built-in one for each file in `models/predictors`, or a school's own.

The files are listed and not imported, so that the command line and the settings start quickly.
"""

import difflib
import pkgutil
import re
from pathlib import Path

DEFAULT_MODEL = "projection"
_FILES = pkgutil.iter_modules([str(Path(__file__).parent / "models" / "predictors")])
MODEL_NAMES = tuple(
    sorted((file.name.replace("_", "-") for file in _FILES), key=lambda name: name != DEFAULT_MODEL)
)
_OUTSIDE_NAME = re.compile(r"\w[\w .-]{0,63}")


def outside_name_fault(name: str) -> str | None:
    """Why a school's own model cannot have this name, if it cannot.

    >>> outside_name_fault("dropout-v2.1"), outside_name_fault("Two_Step")
    (None, 'is the name of a built-in model')
    """
    if name.lower().replace("_", "-") in MODEL_NAMES:
        return "is the name of a built-in model"
    if not _OUTSIDE_NAME.fullmatch(name):
        return "is not a name of up to 64 letters, digits, spaces, dots, hyphens and underscores"
    return None


def built_in(model: str) -> str:
    """The built-in model that runs in a course that serves `model`."""
    return model if model in MODEL_NAMES else DEFAULT_MODEL


def checked(name: str) -> str:
    """The name of a model that a course can serve. Raises `ValueError` for a likely slip."""
    if name in MODEL_NAMES:
        return name
    if close := difflib.get_close_matches(name.lower().replace("_", "-"), MODEL_NAMES, 1, 0.9):
        raise ValueError(f"there is no model {name!r}: did you mean {close[0]!r}?")
    if fault := outside_name_fault(name):
        raise ValueError(f"{name!r} {fault}")
    return name
