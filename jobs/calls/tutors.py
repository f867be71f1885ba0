"""Who may call the learners of each year."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from trustcast.calls.selection import Callers
from trustcast.events.batch import YearId
from trustcast.store.auth import advisees, users
from trustcast.store.database import Connection


@dataclass(frozen=True)
class Tutors:
    by_group: Mapping[str, list[str]]  # "" stands for every group
    advisers: Mapping[str, list[str]]  # by learner

    @property
    def everyone(self) -> set[str]:
        lists = (*self.by_group.values(), *self.advisers.values())
        return {email for emails in lists for email in emails}

    def of(self, learner: str, group: str | None) -> Callers:
        """Their group's tutors and their advisers, then those who teach the whole course."""
        of_group = self.by_group.get(group, []) if group else []
        return [[*of_group, *self.advisers.get(learner, [])], self.by_group.get("", [])]


def of_years(db: Connection, names: Collection[YearId]) -> dict[YearId, Tutors]:
    by_course = defaultdict(list)
    for user in users.listed(db):
        for grant in user.grants:
            by_course[grant.course].append((user.email, grant))
    advisers, found = advisees.in_running_years(db), {}
    for name in names:
        by_group: dict[str, list[str]] = {}
        for email, grant in sorted(by_course[name.course]):
            if grant.year in ("", name.year):
                by_group.setdefault(grant.group, []).append(email)
        found[name] = Tutors(by_group, advisers[name])
    return found
