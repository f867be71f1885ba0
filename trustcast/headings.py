"""Known column headings. They are compared without case, accents, spaces or punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

# What a column may hold, and its usual headings, best first.
KNOWN: dict[str, tuple[str, ...]] = {
    "predicted": (
        "predicted", "y pred", "predicted class", "predicted label", "prediction",
        "prediction label", "pred class", "pred label", "y hat", "pred",
    ),
    "actual": (
        "actual", "y true", "actual class", "actual label", "true class", "true label", "truth",
        "ground truth", "y test", "y actual",
    ),
    "perhaps_actual": ("target", "label", "outcome", "observed", "y"),
    "probability": (
        "p", "y pred proba", "y pred prob", "predict proba", "pred proba", "pred prob",
        "predicted probability", "y proba", "y prob", "y score", "probability of", "probability",
        "probabilities", "proba", "prob",
    ),
    "learner": (
        "learner id", "student id", "student number", "student no", "user id", "pupil id",
        "id student", "matriculation number", "registration number", "roll number", "roll no",
        "numero etudiant", "matricule", "matricula", "matrikelnummer",
    ),
    "id_number": (
        "id number", "numero d'identification", "numero de id", "numero de identificacao",
        "id-nummer",
    ),
    "person": ("learner", "student", "user", "pupil", "etudiant", "eleve", "estudiante", "aluno"),
    "username": ("username", "login", "nom d'utilisateur", "nombre de usuario", "anmeldename"),
    "email": (
        "email address", "adresse de courriel", "direccion de correo", "direccion email",
        "endereco de email", "e-mail-adresse", "email", "courriel",
    ),
    "name": ("name", "student name", "learner name", "full name"),
    "first_name": ("first name", "prenom", "nombre", "nome", "vorname"),
    "last_name": (
        "last name", "surname", "nom", "nom de famille", "apellido(s)", "sobrenome", "apelido",
        "nachname",
    ),
    "group": ("group", "groups", "groupe", "groupes", "grupo", "grupos", "gruppe", "gruppen"),
    "profile": (
        "institution", "institucion", "instituicao", "department", "departement", "departamento",
        "abteilung", "phone", "mobile phone", "telephone", "city", "city/town", "country",
        "section", "class", "course", "year", "role", "status",
        "gender", "age", "date of birth", "comments", "notes", "remarks",
    ),
    "time": (
        "timestamp", "datetime", "time created", "event time", "time", "date", "day", "created at",
        "heure", "hora", "fecha", "zeit", "datum",
    ),
    "marked_at": ("graded at", "marked at", "graded on", "marked on", "date graded", "date marked"),
    "submitted_at": ("submitted at", "submitted on", "date submitted", "submission date"),
    "assessment": (
        "assessment id", "assignment id", "quiz id", "test id", "item id", "id assessment",
        "assessment", "assignment", "assessment name", "assignment name", "quiz name", "test name",
        "item name", "test", "quiz", "exam", "item", "task",
    ),
    "score": ("score", "mark", "grade", "points", "final grade", "result", "note", "nota"),
    "result": (
        "final result", "official result", "course result", "module result", "overall result",
        "final outcome", "final status", "result", "outcome", "decision", "pass/fail", "status",
    ),
    "out_of": (
        "out of", "max", "maximum", "max score", "max points", "max mark", "max grade",
        "grade max", "points possible",
    ),
    "excused": ("excused", "exempt"),
    "count": ("count", "clicks", "views", "page views", "times viewed", "sum click"),
    "total": (
        "total", "totals", "subtotal", "overall", "average", "avg", "moyenne", "promedio", "gesamt",
    ),
    "final_mark": (
        "final grade", "final mark", "final score", "course grade", "letter grade", "mean", "sum",
        "media", "summe", "note finale", "nota final",
    ),
}  # fmt: skip

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")
_QUALIFIER = re.compile(r"^\s*([A-Za-z_]+\.)+(?=[A-Za-z])")


def words(heading: str) -> list[str]:
    """
    >>> words(" Numéro d’identification ")
    ['numero', 'd', 'identification']
    """
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", heading[:1000])).casefold())


@lru_cache(2**12)
def key(heading: str) -> str:
    """The form in which headings are compared.

    >>> key("Student ID"), key("StudentId"), key("student_id")
    ('studentid', 'studentid', 'studentid')
    """
    return "".join(words(heading))


def find(header: Sequence[str], spellings: Iterable[str]) -> list[int]:
    """The positions of the columns that have the first of `spellings` that any column has.

    Of several, the closest in spelling are taken. A table's name before a dot may be left out.

    >>> find(["Score %", "Score"], KNOWN["score"]), find(["value.user_id"], KNOWN["learner"])
    ([1], [0])
    """
    for spelling in spellings:
        wanted = key(spelling)
        found = [at for at, heading in enumerate(header) if wanted in _keys(heading)]
        if found:
            exact = [at for at in found if header[at].strip().casefold() == spelling.casefold()]
            return exact or [at for at in found if key(header[at]) == wanted] or found
    return []


def is_known(heading: str, *fields: str) -> bool:
    """Whether this is a usual heading for any of `fields`."""
    return any(key(each) in _keys(heading) for field in fields for each in KNOWN[field])


@lru_cache(2**12)
def _keys(heading: str) -> frozenset[str]:
    return frozenset({key(heading), key(_QUALIFIER.sub("", heading))} - {""})
