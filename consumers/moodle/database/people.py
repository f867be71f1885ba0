"""One course's learners, past and present, with their groups, and its teachers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from consumers.moodle.database import presence
from consumers.moodle.database.dates import Dates
from consumers.moodle.database.identities import Accounts
from consumers.moodle.database.log import number_in
from consumers.moodle.database.presence import Change, Enrolment, Spell
from consumers.moodle.database.records import Event, shortened
from trustcast.store.moodle.records import Teacher

Rows = Sequence[Any]  # named tuples
_TEACHING = {"editingteacher", "teacher"}
_STAFF = {*_TEACHING, "manager"}
_AND = " + "  # between the names of a learner's groups
_WITH_UNENROLMENT = 60  # seconds


@dataclass(frozen=True)
class Evidence:
    """One course's rows."""

    enrolments: Rows
    roles: Rows
    groups: Rows
    members: Rows
    log: Rows  # since the reset that began the year
    grades_deleted: Rows  # when an unenrolment last took someone's marks
    stored: Rows  # the enrolments and withdrawals of earlier syncs
    known: Mapping[int, str]  # the accounts that those found to be learners


class People:
    def __init__(self, evidence: Evidence, archetypes: Mapping[int, str], dates: Dates) -> None:
        self._evidence, self._archetypes, self._dates = evidence, archetypes, dates
        self._enrolments, self._log = (
            _by("userid", evidence.enrolments),
            _by("userid", evidence.log),
        )
        self._grades_deleted = {row.userid: row.time for row in evidence.grades_deleted}
        self._stored = _by("learner", evidence.stored)
        self._group_names = {row.id: row.name for row in evidence.groups}
        self._memberships = _by("userid", evidence.members)
        self._roles: defaultdict[int, set[str]] = defaultdict(set)
        for row in evidence.roles:
            self._roles[row.userid].add(archetypes.get(row.roleid, ""))

    @cached_property
    def learner_accounts(self) -> set[int]:
        """Someone who is now only staff was given a learner's role by mistake."""
        present = {user for user, roles in self._roles.items() if "student" in roles}
        past = {*self._evidence.known, *self._grades_deleted}
        past.update(row.userid for row in self._evidence.log if self._is_learner_role(row))
        return present | {user for user in past if not self._roles.get(user, set()) & _STAFF}

    @cached_property
    def teacher_accounts(self) -> set[int]:
        return {user for user, roles in self._roles.items() if roles & _TEACHING}

    def _is_learner_role(self, row: Any) -> bool:
        return row.kind.startswith("role_") and self._archetypes.get(row.objectid) == "student"

    def timelines(self, learners: Mapping[int, str], now: int) -> dict[str, list[Change]]:
        """For those of the accounts that were ever enrolled. A learner may have had several."""
        spells: defaultdict[str, list[Spell]] = defaultdict(list)
        for user in sorted(self.learner_accounts & learners.keys()):
            spells[learners[user]] += self._spells(user, self._changes(learners[user]), now)
        found = {
            learner: presence.changes(own, self._changes(learner))
            for learner, own in spells.items()
            if own
        }
        presence.before_the_end(found, self._dates.last_due, self._dates.end)
        return found

    def _changes(self, learner: str) -> list[Change]:
        rows = self._stored.get(learner, ())
        return sorted(Change(row.time, row.type == "withdrawal") for row in rows)

    def _spells(self, user: int, stored: list[Change], now: int) -> list[Spell]:
        log, last_due = self._log.get(user, ()), self._dates.last_due
        updates = Counter(row.objectid for row in log if row.kind == "user_enrolment_updated")
        spells = {}
        for row in log:
            if row.kind == "user_enrolment_deleted":
                old = Enrolment(*(number_in(row.other, name) for name in Enrolment._fields))
                spell = old.spell(updates[row.objectid], last_due)
                spells[row.objectid] = spell.ending_by(row.time)
        for row in self._enrolments.get(user, ()):
            spell = _enrolment(row).spell(updates[row.id], last_due)
            spells[row.id] = spell.ending_by(row.disabled) if row.disabled else spell

        # Where Moodle does not date an end, the first sync to see it does.
        seen = stored[-1].time if stored and stored[-1].withdrawn else now
        undated = self._grades_deleted.get(user, seen)
        for row in log:
            if row.kind == "user_enrolment_created" and row.objectid not in spells:
                spells[row.objectid] = Spell(row.time, None, row.time, True).ending_by(undated)
        if not spells and (stored or user in self._grades_deleted):
            start = stored[0].time if stored else self._dates.start - 1
            return [Spell(start, None, start, False).ending_by(undated)]
        if "student" in self._roles.get(user, ()):
            return list(spells.values())
        lost = [r.time for r in log if r.kind == "role_unassigned" and self._is_learner_role(r)]
        return [spell.ending_by(max(lost, default=undated)) for spell in spells.values()]

    def groups(self, user: int, learner: str) -> set[int]:
        """An unenrolled learner keeps those that they were in at the time."""
        if user in self._enrolments:
            return {row.groupid for row in self._memberships.get(user, ())}
        log = self._log.get(user, ())
        if left := [row.time for row in log if row.kind == "user_enrolment_deleted"]:
            removals = (row for row in log if row.kind == "group_member_removed")
            groups = {r.objectid for r in removals if r.time >= left[-1] - _WITH_UNENROLMENT}
            return groups & self._group_names.keys()
        labels = [row.group for row in self._stored.get(learner, ()) if isinstance(row.group, str)]
        names = {name for label in labels for name in (label, *label.split(_AND))}
        return {number for number, name in self._group_names.items() if name.strip() in names}

    def events(
        self, timelines: Mapping[str, list[Change]], users: Mapping[str, int], accounts: Accounts
    ) -> Iterator[Event]:
        for learner, changes in timelines.items():
            account, groups = accounts[users[learner]], self.groups(users[learner], learner)
            details = {"name": shortened(account.name), "email": account.current_email}
            details["group"] = self._label(self._deciding(groups))
            for time, withdrawn in changes:
                event = {"type": "withdrawal" if withdrawn else "enrolment", "time": time}
                yield event | {"learner": learner} | ({} if withdrawn else details)

    @cached_property
    def _tutors(self) -> defaultdict[int, set[int]]:
        """Each group's non-editing teachers."""
        tutors = defaultdict(set)
        for user in self.teacher_accounts:
            if "editingteacher" not in self._roles[user]:
                for row in self._memberships.get(user, ()):
                    tutors[row.groupid].add(user)
        return tutors

    def _deciding(self, groups: set[int]) -> frozenset[int]:
        """Enough of a learner's groups to reach all their tutors, or else the oldest."""
        chosen, reached = set[int](), set[int]()
        for group in sorted(groups, key=lambda each: (-len(self._tutors[each]), each)):
            if not chosen or self._tutors[group] - reached:
                chosen.add(group)
                reached |= self._tutors[group]
        return frozenset(chosen)

    def _label(self, groups: Iterable[int]) -> str | None:
        """A learner's one group here decides who sees them, so several make a joint one."""
        return shortened(_AND.join(self._group_names[each].strip() for each in sorted(groups)))

    def teachers(self, accounts: Accounts, groups: Iterable[set[int]]) -> Iterator[Teacher]:
        """`groups` has each learner's."""
        in_use = set(map(self._deciding, groups))
        for user in sorted(self.teacher_accounts & accounts.keys()):
            account = accounts[user]
            active = (r for r in self._enrolments.get(user, ()) if not (r.status or r.disabled))
            spells = sorted((row.timestart, row.timeend) for row in active)
            if spells and account.current_email and not account.suspended:
                own = {row.groupid for row in self._memberships.get(user, ())}
                taught = [*([each] for each in own), *(each for each in in_use if each & own)]
                editing = "editingteacher" in self._roles[user]
                names = sorted(set(filter(None, map(self._label, taught))))
                yield Teacher(account.current_email, account.name, editing, names, spells, user)


def _enrolment(row: Any) -> Enrolment:
    return Enrolment(row.status, row.timestart, row.timeend, row.timecreated, row.timemodified)


def _by(column: str, rows: Rows) -> dict[Any, list[Any]]:
    found = defaultdict(list)
    for row in rows:
        found[getattr(row, column)].append(row)
    return dict(found)
