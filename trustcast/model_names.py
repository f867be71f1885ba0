"""The models that a course can choose: one for each file in `models/predictors`.

The files are listed and not imported, so that the command line and the settings start quickly.
"""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Literal

DEFAULT_MODEL = "projection"
_FILES = pkgutil.iter_modules([str(Path(__file__).parent / "models" / "predictors")])
MODEL_NAMES = tuple(
    sorted((file.name.replace("_", "-") for file in _FILES), key=lambda name: name != DEFAULT_MODEL)
)

if TYPE_CHECKING:
    ModelName = str
else:
    ModelName = Literal[MODEL_NAMES]
