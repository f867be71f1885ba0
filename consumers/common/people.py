"""Recognising guest and test accounts."""

from trustcast.folding import folded

_GUESTS = ("anonymous", "guest", "guest user", "visiteur anonyme", "invitado", "visitante")
_TESTERS = (
    "test student", "student test", "demo student", "student demo", "étudiant test",
    "test étudiant", "estudiante de prueba", "de prueba estudiante", "aluno de teste",
    "de teste aluno", "aluno teste", "teste aluno",
)  # fmt: skip

STAFF = "staff are not learners"
NOBODY = "guests and test users are not learners"
EXCLUDED = "the course file lists them in not_learners"


def is_nobody(name: str | None) -> bool:
    """A platform's guest or its built-in test student."""
    return name is not None and folded(name) in _NOBODIES


_NOBODIES = frozenset(_GUESTS + _TESTERS)
