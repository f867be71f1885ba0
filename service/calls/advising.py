"""Changing advisers' learners, from a page or a command. Each change is logged."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from trustcast.errors import InputError
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.auth import advisees, users
from trustcast.store.database import Connection

_HEADINGS = {
    "adviser": ("adviser", "advisor", "adviser email", "advisor email"),
    "learner": ("learner", "student", "learner id", "student id", "learner email", "student email"),
}


def ids_of(db: Connection, names: Collection[str]) -> set[str]:
    """From ids and e-mail addresses."""
    return {advisees.the_learner(*each) for each in advisees.identify(db, names).items()}


def give(db: Connection, log: Recorder, email: str, learners: set[str]) -> set[str]:
    """Returns those that are new."""
    new = learners - advisees.pairs(db, email=email)[email]
    advisees.give(db, email, new)
    if new:
        log.change(db, "given to an adviser", None, new)
        log.role_change(db, email, "given learners to advise")
    return new


def take_back(db: Connection, log: Recorder, email: str, learners: set[str]) -> set[str]:
    """Returns those that the adviser had."""
    had = learners & advisees.pairs(db, email=email)[email]
    advisees.take_back(db, email, had)
    if had:
        log.change(db, "taken from an adviser", None, had)
        log.role_change(db, email, "no longer given some learners to advise")
    return had


def read_pairs(db: Connection, path: Path) -> dict[str, set[str]]:
    """Each adviser's learners, from a table. A row with no adviser is passed over."""
    from consumers import tables
    from consumers.files.source_file import SourceFile
    from trustcast import headings

    def is_header(row: list[str]) -> bool:
        return all(headings.find(row, spellings) for spellings in _HEADINGS.values())

    pairs = defaultdict(set)
    wanted = "a table with the columns adviser and learner"
    for table in tables.find(SourceFile(path), is_header, wanted):
        for chunk in table.chunks(table.columns(_HEADINGS)):
            emails, names = chunk.text("adviser").to_pylist(), chunk.ids("learner").to_pylist()
            known = advisees.identify(db, set(filter(None, names)))
            for row, (email, name) in enumerate(zip(emails, names, strict=True)):
                try:
                    if email:
                        learner = advisees.the_learner(name or "", known.get(name, ()))
                        pairs[users.address(email)].add(learner)
                except InputError as error:
                    raise InputError(f"{chunk.place(row)}: {error}") from None
    if not pairs:
        raise InputError(f"{path} pairs no adviser with a learner")
    return pairs
