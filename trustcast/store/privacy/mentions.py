"""Finding learners in the comments on alerts, which are free text."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa
from anyascii import anyascii

from trustcast.store.tables import acknowledgements, drafts, roster

MASK = "[…]"
FORMS = "/alerts"  # how the address of a form with a comment starts
_WORD = re.compile(r"[^\W_]+")
_ID = re.compile(r"[^\s,;()\[\]<>\"“”«»!?]+")
_BREAK = re.compile(r"[^\w-]")
_NUMBERED = re.compile(rf"(?<={re.escape(MASK)}) (\d+)\b")
_CONTACT = re.compile(r"\S+@\S*\w|\+?(?:\d[ .]?){8,}\d")  # an address, or a telephone number


class Names:
    """Some learners' ids and the words of their names, whatever their case and accents.

    >>> Names(["s-17"], ["Zoë O’Quill"]).mask("Ask ZOE (s-17): O'Quill's marks are late.")
    "Ask […] ([…]): O'[…]'s marks are late."
    """

    def __init__(self, ids: Iterable[str], names: Iterable[str]) -> None:
        self._ids = {each.casefold() for each in ids}
        self._longest_id = max(map(len, self._ids), default=0)
        parts = set(_WORD.findall(_composed(" ".join(names))))
        self._words = {_folded(x) for x in parts if len(x) > 1 and not x.isdigit()}
        self._numbers = {x for x in parts if x.isdigit()}  # as in a pseudonym, "Learner 7"
        # A script with no capitals may have no spaces either.
        self._uncased = {x for x in parts if not x.isascii() and x.lower() == x.upper()}

    def mask(self, text: str, *, lower_case: bool = True) -> str:
        """Without `lower_case`, a word in lower case is not taken for a name."""

        def word(found: re.Match[str]) -> str:
            is_name = _folded(found[0]) in self._words and (lower_case or not found[0].islower())
            return MASK if is_name else found[0]

        text = _ID.sub(lambda found: self._without_id(found[0]), _composed(text))
        for part in sorted((x for x in self._uncased if x in text), key=len, reverse=True):
            text = text.replace(part, MASK)
        text = _WORD.sub(word, text)
        return _NUMBERED.sub(lambda found: "" if found[1] in self._numbers else found[0], text)

    def occur_in(self, text: str) -> bool:
        return self.mask(text) != _composed(text)

    def _without_id(self, token: str) -> str:
        """An id may stand between punctuation, or in a link."""
        cuts = sorted({0, len(token), *(at for x in _BREAK.finditer(token) for at in x.span())})
        kept, done = [], 0
        for place, start in enumerate(cuts):
            ends = cuts[place + 1 : place + 1 + self._longest_id] if start >= done else []
            if found := [end for end in ends if token[start:end].casefold() in self._ids]:
                kept += [token[done:start], MASK]
                done = found[-1]
        return "".join(kept) + token[done:]


def public(db: sa.Connection, comment: str, courses: Collection[str] | None) -> str:
    """The comment with every learner masked. `courses` are those that it is about, or all.

    In a large school many common words are somebody's name, so in lower case they count only for
    the learners of those courses.
    """
    if not comment:
        return ""
    text, people = _CONTACT.sub(MASK, comment), sa.select(roster.c.learner, roster.c.name)
    if courses is not None:
        text = _names(db, people.where(roster.c.course.in_(courses))).mask(text)
    return _names(db, people).mask(text, lower_case=courses is None)


def comments(db: sa.Connection, names: Names) -> list[sa.Row[Any]]:
    return [row for row in db.execute(sa.select(acknowledgements)) if names.occur_in(row.comment)]


def erase(db: sa.Connection, names: Names) -> int:
    """Mask them in each comment, and delete the drafts that name them. Returns how many."""
    found = comments(db, names)
    for row in found:
        key = {column.name: row._mapping[column] for column in acknowledgements.primary_key}
        masked = {name: names.mask(row._mapping[name]) for name in ("comment", "public_comment")}
        db.execute(sa.update(acknowledgements).filter_by(**key).values(masked))
    unsent = db.execute(sa.select(drafts).where(drafts.c.action.startswith(FORMS)))
    named = [x.id for x in unsent if names.occur_in(" ".join((x.fields or {}).get("comment", ())))]
    db.execute(sa.delete(drafts).where(drafts.c.id.in_(named)))
    return len(found) + len(named)


def _names(db: sa.Connection, people: "sa.Select[*tuple[Any, ...]]") -> Names:
    rows = db.execute(people.distinct()).all()
    return Names((row[0] for row in rows), (row[1] for row in rows if row[1]))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(word: str) -> str:
    return (word if word.isascii() else anyascii(word)).lower()
