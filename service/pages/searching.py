"""A search that ignores case, accents, apostrophes and word order."""

import re
from collections.abc import Sequence

from anyascii import anyascii

_PUNCTUATION = str.maketrans("-", " ", "'`")


def search_words(search: str) -> list[str]:
    return [folded(word) for word in re.findall(r"[^\s,;\uff0c\u3001]+", search)]


def folded(text: str) -> str:
    """In lower-case ASCII, without apostrophes or hyphens.

    >>> folded("Søren-Łukasz O’Neill")
    'soren lukasz oneill'
    """
    return anyascii(text).lower().translate(_PUNCTUATION)


def has_words(wanted: Sequence[str], *names: str) -> bool:
    """Whether the names hold all of `search_words`."""
    text = folded(" ".join(names)) if wanted else ""
    return all(word in text for word in wanted)
