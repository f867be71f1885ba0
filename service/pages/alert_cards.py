"""What a page shows of the alerts that fire: a card for each fault, with its acknowledgements."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from trustcast import clock
from trustcast.alerts.faults import faults
from trustcast.alerts.wording import Words, words
from trustcast.events.batch import YearId
from trustcast.programs import wording as program_wording
from trustcast.programs.options import SCHOOL
from trustcast.results.notices import Acknowledgement, AlertId, CourseNotice, Notice, ProgramNotice
from trustcast.store.alerting import acknowledgements


@dataclass(frozen=True)
class AlertGroup:
    """Alerts that a form names with one value."""

    notices: Sequence[Notice]

    @property
    def handle(self) -> str:
        """It changes with the alerts, so that an old page cannot answer a new one."""
        return _digest([(each.id, _start(each)) for each in self.notices])

    @cached_property
    def years(self) -> list[YearId]:
        return list(dict.fromkeys(x.name for x in self.notices if isinstance(x, CourseNotice)))

    @cached_property
    def year_set(self) -> set[YearId]:
        return set(self.years)

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(_words(each).title for each in self.notices))


@dataclass(frozen=True)
class AlertCard:
    lead: Notice
    parts: list[AlertGroup]  # one for each course
    answered: list[tuple[Acknowledgement, AlertGroup]]
    unanswered: AlertGroup
    follows: bool = False  # a program's alert that says no more than its courses' own

    @property
    def needs_answer(self) -> bool:
        return bool(self.unanswered.notices) and not self.follows

    @cached_property
    def words(self) -> Words:
        return _words(self.lead)

    @cached_property
    def whole(self) -> AlertGroup:
        return AlertGroup([each for part in self.parts for each in part.notices])

    @property
    def program(self) -> str:
        return "The whole school" if (name := self.lead.id.program) == SCHOOL else name

    @property
    def anchor(self) -> str:
        return f"alert-{_digest((self.lead.id.program, self.words.title))}"


def cards(
    notices: Sequence[Notice],
    answers: Mapping[AlertId, Acknowledgement],
    announced: Collection[str] = (),
) -> list[AlertCard]:
    """Those that still need an answer come first."""
    found = [
        replace(_card(each, [[each]], answers), follows=each.program not in announced)
        for each in notices
        if isinstance(each, ProgramNotice)
    ]
    for fault in faults(each for each in notices if isinstance(each, CourseNotice)):
        by_year = defaultdict(list)
        for each in fault.notices:
            by_year[each.name].append(each)
        found.append(_card(fault.lead, by_year.values(), answers))
    return sorted(found, key=lambda card: (card.follows, not card.needs_answer))


def by_handle(shown: Iterable[AlertCard]) -> dict[str, AlertGroup]:
    groups = []
    for card in shown:
        groups += [card.whole, card.unanswered, *card.parts, *(x for _, x in card.answered)]
    return {group.handle: group for group in groups}


def page_values(shown: Sequence[AlertCard]) -> dict[str, Any]:
    """For the macro `answers` of alert_parts.html."""
    now = clock.now()
    return {
        "cards": shown,
        "now": now,
        "last_day": now.date() + acknowledgements.LONGEST_MUTE,
        "longest": acknowledgements.LONGEST_COMMENT,
    }


def _card(
    lead: Notice, parts: Iterable[Sequence[Notice]], answers: Mapping[AlertId, Acknowledgement]
) -> AlertCard:
    groups, by_answer, unanswered = list(map(AlertGroup, parts)), defaultdict(list), []
    for each in (notice for group in groups for notice in group.notices):
        if answer := answers.get(each.id):
            by_answer[replace(answer, week_number=0, reminded=False)].append(each)
        else:
            unanswered.append(each)
    answered = [(answer, AlertGroup(notices)) for answer, notices in by_answer.items()]
    return AlertCard(lead, groups, answered, AlertGroup(unanswered))


def _words(notice: Notice) -> Words:
    if isinstance(notice, CourseNotice):
        return words(notice.alert, "en")
    return program_wording.words(notice.drop, "en")


def _start(notice: Notice) -> int | date | None:
    if isinstance(notice, CourseNotice):
        return notice.alert.week
    return notice.drop.since if notice.drop else None


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
