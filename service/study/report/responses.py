"""The answers of one study, or of several that are compared as groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from trustcast.errors import InputError
from trustcast.store import study as stored
from trustcast.store.database import Connection
from trustcast.study import responses
from trustcast.study.analysis import Findings, analyse
from trustcast.study.cleaning import SECONDS_PER_ITEM
from trustcast.study.records import Study


@dataclass(frozen=True)
class StudyResponses:
    studies: Sequence[Study]
    joined: int
    rows: pd.DataFrame  # a `responses.table`
    seconds_per_item: float

    @cached_property
    def findings(self) -> Findings:
        return analyse(self.rows, self.studies[0].wording)


def collect(
    db: Connection, studies: Sequence[Study], seconds_per_item: float = SECONDS_PER_ITEM
) -> StudyResponses:
    wording = studies[0].wording
    if any(study.wording.shape != wording.shape for study in studies):
        raise InputError(
            "These studies cannot be compared: their questionnaires differ in items or scales."
        )
    screen_answers = [stored.screen_answers(db, study) for study in studies]
    if len(studies) > 1:
        screen_answers = [
            each.assign(group=f"{study.course} {study.year}, study {study.id}")
            for study, each in zip(studies, screen_answers, strict=True)
        ]
    rows = responses.table(pd.concat(screen_answers, ignore_index=True), wording, seconds_per_item)
    joined = sum(stored.progress(db, study)[0] for study in studies)
    return StudyResponses(studies, joined, rows, seconds_per_item)
