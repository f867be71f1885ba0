"""What was known about a year on one day, as arrays."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints, Texts, take_rows
from trustcast.course.definition import Course
from trustcast.course.gradebook import Gradebook
from trustcast.course.options import MissingWork
from trustcast.course.scheme import Scheme
from trustcast.events.batch import YearId
from trustcast.events.results import RESULTS

# Days of activity kept from before the course's start; anything earlier counts on the first.
LEAD = 28
_NOT_BY_LEARNER = (
    "name",
    "course",
    "day",
    "grace_days",
    "assessments",
    "titles",
    "missing_work",
    "scheme",
    "unmarked",
    "absences",
)


class Absences(NamedTuple):
    """Withdrawals that a later enrolment ended. A learner may have several."""

    learners: Texts = np.empty(0, object)
    left: Floats = np.empty(0)
    returned: Floats = np.empty(0)

    def ended_before(self, day: float) -> "Absences":
        ended = self.returned < day
        return Absences(self.learners[ended], self.left[ended], self.returned[ended])


@dataclass(frozen=True)
class Snapshot:
    """Rows are the n learners enrolled by `day`, withdrawn or not, in the order of their ids.

    Columns are the k assessments announced and not cancelled, or the c categories. Every moment is
    in days since the course's start, and NaN where the thing has not happened. Tables are stored
    by column.
    """

    name: YearId
    course: Course
    day: float
    grace_days: int
    missing_work: MissingWork
    learners: Texts  # n
    start: Floats  # n
    joined: Floats  # n
    left: Floats  # n, since when a learner who is withdrawn on `day` has been so
    absences: Absences
    submitted: Floats  # n, the first `submission` event; a mark implies none here
    outcome: Floats  # n, the final average where the school stated it
    result: Floats  # n, the position in RESULTS of the official result, where it is stated
    outcome_hidden_until: Floats  # n, for the final average, stated or not
    scheme: Scheme
    assessments: Texts  # k
    titles: Texts  # k
    unmarked: Flags  # k; the year has ended, and nobody has a mark for it
    due: Floats  # n × k; the learner's scheduled end where no date was given
    handed_in: Floats  # n × k
    marked: Floats  # n × k
    mark: Floats  # n × k, as a fraction of full marks
    excused: Flags  # n × k
    hidden_until: Floats  # n × k, for a mark that is or was kept from its learner
    override: Floats  # n × c, a category's total where it is stated, as a fraction
    overridden: Floats  # n × c
    override_hidden_until: Floats  # n × c
    excused_category: Flags  # n × c
    activity: Floats  # n × days; column LEAD + d holds the clicks of day d. Read-only.

    @property
    def end(self) -> Floats:
        """Each learner's scheduled end."""
        return self.start + 7 * self.course.calendar.weeks

    @cached_property
    def active(self) -> Flags:
        """Who is predicted in the week that ends on `day`: started, not ended, not withdrawn."""
        started = np.maximum(self.start, self.joined) < self.day
        return started & (self.day - 7 < self.end) & np.isnan(self.left)

    @cached_property
    def seen(self) -> Flags:
        """Who has any activity."""
        return np.asarray(self.activity.max(axis=1, initial=0) > 0)

    @cached_property
    def finished(self) -> Flags:
        """Whose outcome can be learnt from: ended, and all marked or past the marking grace."""
        unmarked = np.isnan(self.mark) & ~np.isnan(self.handed_in) & (self.share > 0)
        # With no marks at all, a stated outcome is what there is to wait for.
        waiting = (unmarked.any(axis=1) | np.isnan(self.mark).all()) & np.isnan(self.outcome)
        over = (self.end <= self.day) & (~waiting | (self.end + self.grace_days <= self.day))
        return over & ~self.hidden.any(axis=1) if over.any() else over

    @property
    def weight(self) -> Floats:
        """k, in the units of the course's `total_weight`."""
        return self.scheme.weight

    @cached_property
    def gradebook(self) -> Gradebook:
        return Gradebook(
            self.scheme,
            self.mark,
            self.excused,
            handed_in=~np.isnan(self.handed_in),
            past_due=self.due < self.day,
            override=self.override,
            excused_category=self.excused_category,
            missing_work=self.missing_work,
            unannounced=max((self.course.total_weight or 0) - self.scheme.divisor, 0),
        )

    @property
    def share(self) -> Floats:
        """Each assessment's share of each learner's average; the rest is not yet announced."""
        return self.gradebook.share

    @cached_property
    def average(self) -> Floats:
        """The final average on the course's scale, were the year to end now."""
        earned = self.gradebook.without(self.unmarked).final * self.course.grading.scale
        return np.where(np.isnan(self.outcome), earned, self.outcome)

    @property
    def gradebook_total(self) -> Floats:
        """The fraction that the school's own gradebook shows; NaN where it shows none."""
        return self.gradebook.as_kept

    @cached_property
    def hidden(self) -> Flags:
        """n × k: the marks that `released` has taken out."""
        return (self.hidden_until >= self.day) & np.isnan(self.mark)

    def hidden_labels(self) -> Texts | None:
        """For each learner, the `labels` of what `released` took out. None if it took nothing."""
        totals = (self.override_hidden_until >= self.day) & ~np.isnan(self.overridden)
        if not (self.hidden.any() or totals.any()):
            return None
        patterns, rows = np.unique(np.hstack([self.hidden, totals]), axis=0, return_inverse=True)
        labels = np.array(self.scheme.labels)
        return np.array([" ".join(labels[each]) for each in patterns], object)[rows.ravel()]

    def released(self) -> "Snapshot":
        """As learners may know it. Work with a hidden mark is waiting for one."""
        hiding = (self.outcome_hidden_until, self.override_hidden_until, self.hidden_until)
        if all(np.isnan(each).all() for each in hiding):
            return self

        def shown(values: Floats, until: Floats) -> Floats:
            return np.where(until >= self.day, np.nan, values)

        marked = np.where(self.hidden_until > self.marked, self.hidden_until, self.marked)
        return replace(
            self,
            outcome=shown(self.outcome, self.outcome_hidden_until),
            result=shown(self.result, self.outcome_hidden_until),
            marked=shown(marked, self.hidden_until),
            mark=shown(self.mark, self.hidden_until),
            override=shown(self.override, self.override_hidden_until),
        )

    @cached_property
    def not_pass(self) -> Flags:
        """Who fails or withdraws: by their stated result, or else as if the year ended now."""
        by_marks = self.course.fails(self.average) | ~np.isnan(self.left)
        return np.where(np.isnan(self.result), by_marks, self.result != RESULTS.index("pass"))

    @property
    def by_result(self) -> bool:
        """Whether `not_pass` rests on a stated result for most of those who have not withdrawn."""
        stated = ~np.isnan(self.result[np.isnan(self.left)])
        return bool(2 * stated.sum() > len(stated))

    def withdrew(self, rows: Ints, since: Floats | float, until: Floats | float) -> Flags:
        """Which of some learners were withdrawn at any time between two days, each their own."""
        found, absences = self.left[rows] < until, self.absences
        if len(absences.learners):
            whose = pd.Index(self.learners).get_indexer(pd.Index(absences.learners))
            asked = pd.DataFrame({"row": rows, "since": since, "until": until}).reset_index()
            away = pd.DataFrame({"row": whose, "left": absences.left, "back": absences.returned})
            pairs = asked.merge(away)
            found[pairs["index"][(pairs.left < pairs.until) & (pairs.back >= pairs.since)]] = True
        return found

    def only(self, rows: Ints | Flags) -> "Snapshot":
        """The same, for some of the learners."""
        names = (each.name for each in fields(self) if each.name not in _NOT_BY_LEARNER)
        taken: dict[str, Any] = {name: take_rows(getattr(self, name), rows) for name in names}
        return replace(self, **taken)

    def rewound(self, day: float) -> "Snapshot":
        """What had happened before an earlier day, with every correction made since.

        Like a week's run, it has only the marks that had been released. The learners and
        the plan of assessments stay as they are; no outcome is stated yet.
        """

        def before(days: Floats) -> Floats:
            return np.where(days < day, days, np.nan)

        left, absences = before(self.left), self.absences
        if (away := (absences.left < day) & (absences.returned >= day)).any():
            rows = pd.Index(self.learners).get_indexer(pd.Index(absences.learners[away]))
            left[rows[rows >= 0]] = absences.left[away][rows >= 0]
        earlier = replace(
            self,
            day=day,
            left=left,
            absences=absences.ended_before(day),
            submitted=before(self.submitted),
            outcome=np.full(len(self.learners), np.nan),
            result=np.full(len(self.learners), np.nan),
            handed_in=before(self.handed_in),
            marked=before(self.marked),
            mark=np.where(self.marked < day, self.mark, np.nan),
            override=np.where(self.overridden < day, self.override, np.nan),
            overridden=before(self.overridden),
            activity=self.activity[:, : max(LEAD + int(np.ceil(day)), 0)],
        )
        return earlier.released()
