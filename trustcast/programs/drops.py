"""A program's `trust_drop`. It is worked out from the tallies alone, week by week, every time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from trustcast.alerts.drops import LAG_WEEKS, RECOVERY
from trustcast.alerts.levels import WIDE, Level
from trustcast.arrays import Flags, Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.programs.course_tallies import calendar_week, sunday
from trustcast.programs.records import CLASSES, LIVE, SUMS, Records
from trustcast.programs.timeline import Timeline
from trustcast.results.programs import ProgramDrop
from trustcast.trust.intervals import level_variances

# As WIDE, for very many courses: what a healthy one loses averages out, but for a part they share.
POOLED = (0.02, 2.0)


@dataclass(frozen=True)
class Comparison:
    """The levels of some courses in an earlier week, as given then and as revised since."""

    levels: dict[str, Level]
    allowance: tuple[float, float]

    def fallen(self, part: float = 1) -> list[str]:
        return [
            name
            for name, level in self.levels.items()
            if level.judged and level.revised < level.given - part * level.allowed(self.allowance)
        ]

    @property
    def direction(self) -> str:
        downwards = sum(rank * level.joined for rank, level in enumerate(self.levels.values()))
        return "worse" if downwards > 0 else "better"


def allowance(learners: Floats) -> tuple[float, float]:
    """For courses of these sizes. A program of one course has that course's own.

    >>> [np.round(allowance(np.full(courses, 30)), 2).tolist() for courses in (1, 4, 30, 1000)]
    [[0.12, 3.0], [0.06, 2.29], [0.03, 2.04], [0.02, 2.0]]
    """
    concentration = (learners**2).sum() / max(learners.sum(), 1) ** 2
    squares = concentration * np.square(WIDE) + (1 - concentration) * np.square(POOLED)
    fall, standard_errors = np.sqrt(squares)
    return fall, standard_errors


class Judge:
    """Judges any set of a timeline's courses, given as flags."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._sums: Callable[[int, int], tuple[Floats, Floats]] = cache(self._read)
        ends = [(each.offset + each.last, each.offset + each.weeks) for each in timeline.courses]
        self._reached, self._scheduled = np.array(ends, int).reshape(-1, 2).T
        self._closed = np.array([each.closed for each in timeline.courses], bool)

    def drops(self, courses: Flags) -> list[ProgramDrop]:
        """Oldest first. Only the last can still be firing."""
        found: list[ProgramDrop] = []
        weeks = range(self._timeline.weeks.start, self.last_week(courses) + 1)
        sound_from = weeks.start
        for week in weeks[1:]:
            if found and found[-1].firing:
                found[-1] = self._followed(found[-1], courses, week)
                if found[-1].outcome == "recovered":
                    sound_from = week
                if found[-1].outcome != "year_ended":
                    continue
            judged = max(week - LAG_WEEKS, sound_from)
            running = courses & (self._scheduled >= week)
            comparison = self.compare(running, judged, week)
            if fallen := comparison.fallen():
                found.append(
                    ProgramDrop(sunday(week), sunday(judged), fallen, comparison.direction)
                )
        if found and found[-1].firing and self._mostly(self._closed, courses, found[-1]):
            found[-1] = replace(found[-1], until=sunday(weeks[-1]), outcome="year_ended")
        return found

    def stands(self, drop: ProgramDrop, courses: Flags, week: int) -> bool:
        """Whether these courses would show the drop by themselves."""
        return bool(self._revised(drop, courses, week).fallen())

    def last_week(self, courses: Flags) -> int:
        return int(self._reached[courses].max(initial=0))

    def compare(self, courses: Flags, judged: int, week: int) -> Comparison:
        live, revised = (each[courses] for each in self._sums(judged, week))
        tallies = Records(live.sum(axis=0)).tallies
        before, (after, given) = tallies.tally.confusion.sum(axis=-1), revised.sum(axis=0)
        errors = np.sqrt(level_variances(tallies)[0])
        levels = {
            name: Level(
                tallies.tally.given[j] / max(before[j], 1e-9),
                given[j] / max(after[j], 1e-9),
                errors[j],
                judged=min(before[j], after[j]) >= MIN_CELL_SIZE,
                joined=after[j] - before[j],
            )
            for j, name in enumerate(CLASSES)
        }
        return Comparison(levels, allowance(Records(live).learners))

    def _revised(self, drop: ProgramDrop, courses: Flags, week: int) -> Comparison:
        running = courses & (self._scheduled >= calendar_week(drop.since.toordinal()))
        return self.compare(running, calendar_week(drop.judged_week.toordinal()), week)

    def _followed(self, drop: ProgramDrop, courses: Flags, week: int) -> ProgramDrop:
        """Its week stays the one that is judged, so time cannot resolve it."""
        if self._mostly(self._scheduled < week, courses, drop):
            return replace(drop, until=sunday(week), outcome="year_ended")
        comparison = self._revised(drop, courses, week)
        classes = list(dict.fromkeys([*drop.classes, *comparison.fallen()]))
        if set(classes) & set(comparison.fallen(RECOVERY)):
            return replace(drop, classes=classes)
        return replace(drop, until=sunday(week), outcome="recovered")

    def _mostly(self, flagged: Flags, courses: Flags, drop: ProgramDrop) -> bool:
        """Whether most of the learners on whom it was found are in the flagged courses."""
        judged, since = (calendar_week(each.toordinal()) for each in (drop.judged_week, drop.since))
        running = courses & (self._scheduled >= since)
        learners = Records(self._sums(judged, since)[0]).learners * running
        return bool(learners[flagged].sum() > learners.sum() / 2)

    def _read(self, judged: int, week: int) -> tuple[Floats, Floats]:
        """Each course's live sums in `judged`, and its levels' as of `week`.

        They are 0 for a week that the course itself no longer judges, since its data were faulty.
        """
        courses, own = self._timeline.courses, self._timeline.course_weeks(judged)
        live, revised = np.zeros((len(courses), SUMS)), np.zeros((len(courses), 2, len(CLASSES)))
        for number in np.flatnonzero(own).tolist():
            course = courses[number]
            as_of = min(week - course.offset, course.last)
            sums = course.levels[as_of, own[number]]
            if own[number] >= course.sound_from[as_of] and not np.isnan(sums[0, 0]):
                live[number], revised[number] = course.records[own[number], 0, LIVE, :SUMS], sums
        return live, revised
