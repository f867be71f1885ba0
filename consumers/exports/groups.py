"""Learners' groups, from a list of participants. It names teachers too, so it enrols nobody."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from consumers.course_file.schema import CourseFile
from consumers.exports.parsed import Participants
from consumers.exports.roster import STRANGER
from consumers.exports.validation import checked
from consumers.exports.versions import Versions
from trustcast.errors import InputError
from trustcast.events.batch import Batch

_PERSON = ["learner", "name", "email", "group"]


def events(
    lists: Sequence[Participants], course_file: CourseFile, versions: Versions
) -> Iterator[Batch]:
    """Each listed learner's enrolment, with their group."""
    for participants in lists:
        at, enrolled = versions.last_read("enrolment"), versions.enrolled()
        if not at:
            raise InputError(
                f"{participants.file} lists participants, and does not say which are learners. "
                "Give the gradebook with it"
            )
        listed = participants.people.assign(learner=_learners(participants.people, enrolled))
        known = listed.dropna(subset="learner").drop_duplicates("learner")
        yield Batch(ignored=participants.ignored + Counter({STRANGER: len(listed) - len(known)}))
        people = known[["row", "learner", "group"]].merge(
            enrolled, "left", "learner", suffixes=("", "_")
        )
        people = people.assign(
            time=people.time.dt.tz_localize("UTC"), group=people.group.fillna(people.group_)
        )[["row", "time", *_PERSON]]
        batch = checked("enrolment", course_file, str(participants.file), people)
        yield versions.assign_ids(batch, at)


def carried_over(rows: pd.DataFrame, enrolled: pd.DataFrame) -> pd.DataFrame:
    """A gradebook's rows, with the stored group of each learner for whom it has none."""
    stored = enrolled.set_index("learner").group
    return rows.assign(group=rows.group.fillna(rows.learner.map(stored).astype("str")))


def _learners(people: pd.DataFrame, enrolled: pd.DataFrame) -> "pd.Series[str]":
    """By ID number or e-mail address. A name is used only where one side has no address."""
    found = people.id_number.where(people.id_number.isin(enrolled.learner))
    for column in ("email", "name"):
        theirs, ours = people[column].str.lower(), enrolled[column].str.lower()
        if column == "name" and people.email.notna().any() and enrolled.email.notna().any():
            ours = ours.where(enrolled.email.isna())
        unique = ours.notna() & ~ours.duplicated(keep=False)
        learners = dict(zip(ours[unique], enrolled.learner[unique], strict=True))
        found = found.fillna(theirs.map(learners).astype("str"))
    return found
