"""When one learner was enrolled and active, from all their enrolments in a course.

Moodle keeps only an enrolment's present state, and logs a change without saying what changed.
So a suspension that has been lifted is known only to the syncs that saw it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_AT_ONCE = 60  # seconds, within which two changes are parts of one


class Change(NamedTuple):
    time: int
    withdrawn: bool


class Spell(NamedTuple):
    """One of Moodle's enrolments."""

    start: int
    end: int | None
    changed: int  # from then on, Moodle's account of it is certain
    certain: bool  # whether it is certain before then too

    def ending_by(self, time: int) -> "Spell":
        if self.end is not None and self.end <= time:
            return self
        return Spell(min(self.start, time), time, max(self.changed, time), self.certain)


class Enrolment(NamedTuple):
    """A row of `user_enrolments`."""

    status: int
    timestart: int
    timeend: int
    timecreated: int
    timemodified: int

    def spell(self, logged_updates: int, last_due: int) -> Spell:
        """One that runs out after the last due date has not been cut short."""
        edited = self.timemodified > self.timecreated + _AT_ONCE
        certain = not edited or (bool(self.status) and logged_updates == 1)
        changed = max(self.timemodified, self.timecreated)
        spell = Spell(max(self.timecreated, self.timestart), None, changed, certain)
        if 0 < self.timeend < last_due:
            spell = spell._replace(start=min(spell.start, self.timeend), end=self.timeend)
        return spell.ending_by(changed) if self.status else spell


def changes(spells: Sequence[Spell], stored: Sequence[Change]) -> list[Change]:
    """An enrolment first, and then withdrawals and returns in turn."""
    derived = _union(spells)
    if not stored:
        return derived
    doubted = [spell.changed for spell in spells if not spell.certain]
    until = max([derived[0].time, *doubted])
    then = [Change(until, each.withdrawn) for each in derived if each.time <= until][-1:]
    return _alternating([*derived, *then, *(each for each in stored if each.time < until)])


def _union(spells: Iterable[Spell]) -> list[Change]:
    found: list[Change] = []
    for start, end, *_ in sorted(spells, key=lambda spell: spell.start):
        if found and not found[-1].withdrawn:
            break
        if found and start <= found[-1].time + _AT_ONCE:
            last = found.pop().time
            end = end and max(end, last)
        else:
            found.append(Change(start, False))
        if end is not None:
            found.append(Change(end, True))
    return found


def _alternating(every: Iterable[Change]) -> list[Change]:
    found: list[Change] = []
    for change in sorted(every):
        if change.withdrawn != (found[-1].withdrawn if found else True):
            found.append(change)
    return found


def before_the_end(everyone: dict[str, list[Change]], last_due: int, end: int) -> None:
    """Leaving when the course is over is no withdrawal.

    It is over at its end, or after its last due date if most of those who are left then go.
    """
    finishers = [
        own for own in everyone.values()
        if not next((c.withdrawn for c in reversed(own) if c.time < last_due), True)
    ]  # fmt: skip
    leavers = sum(own[-1].withdrawn and own[-1].time < end for own in finishers)
    over = last_due if 2 * leavers > len(finishers) else end
    for own in everyone.values():
        own[1:] = [change for change in own[1:] if change.time < over]
