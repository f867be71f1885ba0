"""A learner's facts in words, for pages, explanations and the CSV."""

from collections.abc import Callable
from datetime import date
from typing import Literal, NamedTuple

from service.presentation import wording
from trustcast.facts import LearnerFacts
from trustcast.facts.learner import RECENT_DAYS, Visits
from trustcast.facts.standings import WorkState

NO_ACTIVITY_DATA = "no activity data"
WORK_STATES: dict[WorkState, str] = {
    "marked": "marked",
    "waiting": "waiting for its mark",
    "missing": "overdue",
    "no_mark": "no mark yet",
    "due_today": "due today",
    "to_come": "to come",
    "before_start": "due before they joined",
    "excused": "excused",
    "left_out": "left out, as nobody was marked",
    "not_taken": "not taken",
}
_RARE_DAYS = 7  # fewer visits than one in this many days are never praised


class TopicFact(NamedTuple):
    """`tone` says what a sentence may claim: "good" leaves no room to gain, "bad" earns no praise,
    and "absent" allows neither.
    """

    text: str
    tone: Literal["good", "plain", "bad", "absent"] = "plain"

    @property
    def can_help(self) -> bool:
        return self.tone in ("good", "plain")

    @property
    def can_improve(self) -> bool:
        return self.tone in ("bad", "plain")


def of_topic(topic: str, facts: LearnerFacts | None) -> TopicFact:
    """The fact behind one of the topics that contributions are gathered into."""
    if topic not in _TOPICS:
        return TopicFact("")
    return _TOPICS[topic](facts) if facts else TopicFact("", "absent")


def knows_timing(facts: LearnerFacts) -> bool:
    """False where work was handed in, but only the time of its marking is on record."""
    return facts.timing[0] > 0 or (
        "submission" in facts.year.record.feeds and not _handed_in(facts)
    )


def lacks_activity(facts: LearnerFacts) -> bool:
    """Whether the course is known to have no data for VISIT_TOPICS."""
    return facts.year.has_clicks is not None and facts.visits is None


def _handed_in(facts: LearnerFacts) -> int:
    return facts.count("marked", "waiting")


def _marks(facts: LearnerFacts) -> TopicFact:
    if facts.average is None:
        return TopicFact("waiting for marks" if _handed_in(facts) else "no marks yet", "absent")
    grading = facts.year.course.grading
    text = f"{wording.classed_grade(facts.average, grading)} out of {grading.scale:g} on average"
    if facts.average >= grading.scale:
        return TopicFact(text, "good")
    failing = grading.class_of(facts.average) == grading.classes[-1]
    return TopicFact(text, "bad" if failing else "plain")


def _work(facts: LearnerFacts) -> TopicFact:
    marked, waiting, missing = facts.count("marked"), facts.count("waiting"), facts.count("missing")
    if unmarked := facts.count("no_mark"):
        return TopicFact(f"{marked} marked, {unmarked} past due with no mark yet", "absent")
    if not marked + waiting:
        if missing:
            return TopicFact(f"nothing handed in, {missing} overdue", "bad")
        return TopicFact("nothing handed in, and nothing overdue", "absent")
    if missing:
        return TopicFact(f"{marked + waiting} handed in, {missing} overdue", "bad")
    if waiting:
        return TopicFact(f"{marked + waiting} handed in, {waiting} waiting for marks", "good")
    return TopicFact(f"{marked} handed in, nothing overdue", "good")


def _timing(facts: LearnerFacts) -> TopicFact:
    timed, late = facts.timing
    if not timed:
        return TopicFact("not known" if _handed_in(facts) else "nothing handed in", "absent")
    if not late:
        return TopicFact("none handed in late", "good")
    return TopicFact(f"{late} of {timed} late", "bad" if 2 * late >= timed else "plain")


def _from_visits(
    words: Callable[[LearnerFacts, Visits, tuple[date, date]], TopicFact],
) -> Callable[[LearnerFacts], TopicFact]:
    def topic(facts: LearnerFacts) -> TopicFact:
        if facts.visits is None:
            return TopicFact(NO_ACTIVITY_DATA if lacks_activity(facts) else "", "absent")
        if facts.visits.last is None:
            return TopicFact("never visited", "bad" if facts.started else "absent")
        return words(facts, facts.visits, facts.visits.last)

    return topic


def recent_span(facts: LearnerFacts) -> str:
    return f"the {'course’s ' * facts.ended}last {RECENT_DAYS} days"


def _recent(facts: LearnerFacts, visits: Visits, last: tuple[date, date]) -> TopicFact:
    if visits.recent_days is None:
        return TopicFact("active, but on which days is not known")
    text = f"active on {visits.recent_days or 'none'} of {recent_span(facts)}"
    rare = _RARE_DAYS * visits.recent_days < max(min(facts.days_enrolled, RECENT_DAYS), 1)
    return TopicFact(text, "bad" if rare else "plain")


def _overall(facts: LearnerFacts, visits: Visits, last: tuple[date, date]) -> TopicFact:
    if visits.total_days is None:
        return TopicFact("active, but on which days is not known")
    rare = _RARE_DAYS * visits.total_days < facts.days_enrolled
    text = f"active on {wording.counted(visits.total_days, 'day')}"
    return TopicFact(text, "bad" if rare else "plain")


def _last_visit(facts: LearnerFacts, visits: Visits, last: tuple[date, date]) -> TopicFact:
    days, (first, latest) = visits.days_since or 0, map(wording.day, last)
    ago = {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")
    text = f"{latest}, {ago}" if first == latest else f"between {first} and {latest}"
    return TopicFact(text, "bad" if days > _RARE_DAYS else "good" if days <= 1 else "plain")


VISIT_TOPICS = {"recent_activity": _recent, "activity": _overall, "idle": _last_visit}
_TOPICS: dict[str, Callable[[LearnerFacts], TopicFact]] = {
    "marks": _marks,
    "handed_in": _work,
    "lateness": _timing,
} | {topic: _from_visits(words) for topic, words in VISIT_TOPICS.items()}


def no_prediction(facts: LearnerFacts | None, outside_model: str | None = None) -> str:
    """Why a learner who is enrolled has no prediction this week."""
    if facts and not facts.started:
        return f"starts on {wording.day(facts.start)}"
    if facts and facts.ended:
        return f"finished on {wording.day(facts.last_day)}"
    return f"the model “{outside_model}” sent none" if outside_model else "from the next run"


def last_visit(facts: LearnerFacts) -> str | None:
    """For a spreadsheet: an ISO date or interval, or "never". None where it is not known."""
    if facts.visits is None:
        return None
    return "/".join(dict.fromkeys(map(str, facts.visits.last))) if facts.visits.last else "never"
