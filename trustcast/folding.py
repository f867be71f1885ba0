"""Comparing names."""

import unicodedata
from functools import lru_cache

_ALIKE = str.maketrans({"’": "'", "\u2018": "'", "–": "-", "—": "-", "“": '"', "”": '"'})


@lru_cache(2**16)
def folded(name: str) -> str:
    """A name without what varies from one copy to the next: case, spacing and typography.

    >>> folded("Devoir\\xa0: L’essai ") == folded("devoir: l'essai")
    True
    """
    plain = name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_ALIKE)
    return " ".join(plain.casefold().replace(",", " ").replace(":", " ").split())
