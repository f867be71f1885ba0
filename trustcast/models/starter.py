"""The starter model: weights fitted on public data, from which every course's own fit sets out.

`python -m jobs.starter` makes the file. It is plain JSON, with one part for each thing predicted.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from trustcast.errors import InputError
from trustcast.features import NAMES

SHIPPED = Path(__file__).with_name("starter.json")
_DIGITS = 5  # significant ones, in the file
T = TypeVar("T")


class _Document(msgspec.Struct):
    credit: str
    years: list[str]  # that it was fitted on
    features: tuple[str, ...]
    parts: dict[str, Any]


@dataclass(frozen=True)
class Starter:
    digest: str  # of the file
    path: Path = field(compare=False)
    parts: Mapping[str, Any] = field(compare=False, repr=False)
    credit: str = field(default="", compare=False)

    def part(self, name: str, kind: type[T]) -> T:
        """A part, as the dataclass that it was saved from."""
        try:
            return msgspec.convert(self.parts[name], kind, dec_hook=lambda _, x: np.array(x, float))
        except (KeyError, ValueError) as error:
            raise InputError(f"{self.path} has no usable part `{name}`: {error}") from None


@lru_cache(maxsize=8)
def load(path: Path | None = None) -> Starter:
    """The starter in a file, or else the one that is shipped."""
    path = path or SHIPPED
    try:
        data = path.read_bytes()
        document = msgspec.json.decode(data, type=_Document)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a starter model: {error}") from None
    if document.features != NAMES:
        raise InputError(f"{path} was fitted by another version of Trustcast: fit it again")
    return Starter(hashlib.sha256(data).hexdigest(), path, document.parts, document.credit)


def save(path: Path, parts: Mapping[str, object], years: list[str], credit: str) -> None:
    """Each part is a dataclass of numbers, arrays and other such dataclasses."""
    rounded = np.vectorize(lambda number: float(f"{number:.{_DIGITS}g}"), otypes=[float])
    document = _Document(credit, years, NAMES, dict(parts))
    path.write_bytes(msgspec.json.encode(document, enc_hook=lambda x: rounded(x).tolist()) + b"\n")
