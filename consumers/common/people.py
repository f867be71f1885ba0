"""Comparing names, and recognising guest and test accounts."""

import unicodedata
from functools import lru_cache

_ALIKE = str.maketrans({"’": "'", "\u2018": "'", "–": "-", "—": "-", "“": '"', "”": '"'})
_GUESTS = ("anonymous", "guest", "guest user", "visiteur anonyme", "invitado", "visitante")
_TESTERS = (
    "test student", "student test", "demo student", "student demo", "étudiant test",
    "test étudiant", "estudiante de prueba", "de prueba estudiante", "aluno de teste",
    "de teste aluno", "aluno teste", "teste aluno",
)  # fmt: skip

STAFF = "staff are not learners"
NOBODY = "guests and test users are not learners"
EXCLUDED = "the course file lists them in not_learners"


@lru_cache(2**16)
def folded(name: str) -> str:
    """A name without what varies from one copy to the next: case, spacing and typography.

    >>> folded("Devoir\\xa0: L’essai ") == folded("devoir: l'essai")
    True
    """
    plain = name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_ALIKE)
    return " ".join(plain.casefold().replace(",", " ").replace(":", " ").split())


def is_nobody(name: str | None) -> bool:
    """A platform's guest or its built-in test student."""
    return name is not None and folded(name) in _NOBODIES


_NOBODIES = frozenset(_GUESTS + _TESTERS)
