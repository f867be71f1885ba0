"""What earlier contacts mean for a week's list: who is left alone, and who is tried again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Outcome = Literal["reached", "no_answer", "not_needed"]
RESTING_WEEKS = 6
TRIES = 3  # weeks without an answer, after which a learner rests as if reached


class Contact(NamedTuple):
    """Its weeks are those of the year whose list is drawn: week w's list is used after week w."""

    learner: str
    week: int
    outcome: Outcome
    caller: str | None = None
    follow_up_week: int | None = None
    this_course: bool = True


@dataclass(frozen=True)
class RecentContacts:
    resting: set[str] = field(default_factory=set)
    unanswered: dict[str, str | None] = field(default_factory=dict)  # by learner, who tried

    @classmethod
    def of(cls, contacts: Iterable[Contact], week: int) -> "RecentContacts":
        """From contacts in any course, oldest first.

        >>> tried = [Contact("ada", 3, "reached"), Contact("bo", 8, "no_answer", "tutor")]
        >>> RecentContacts.of(tried, 9)
        RecentContacts(resting={'ada'}, unanswered={'bo': 'tutor'})
        >>> RecentContacts.of(tried, 10).resting
        set()
        """
        by_learner = defaultdict(list)
        for contact in contacts:
            by_learner[contact.learner].append(contact)
        recent = cls()
        for learner, own in by_learner.items():
            here = [each for each in own if each.this_course and _is_recent(each, week)]
            if _rests(own, here, week):
                recent.resting.add(learner)
            elif here:
                recent.unanswered[learner] = here[-1].caller
        return recent


def _is_recent(contact: Contact, week: int) -> bool:
    return week - contact.week <= RESTING_WEEKS


def _rests(anywhere: list[Contact], here: list[Contact], week: int) -> bool:
    """A follow-up is its author's until a week after its date. The last word in a course stands."""
    last = anywhere[-1]
    if last.follow_up_week is not None and week <= last.follow_up_week + 1:
        return True
    if last.outcome == "no_answer" and last.week >= week:
        return True
    if here and here[-1].outcome == "no_answer":
        tries = {each.week for each in here if each.outcome == "no_answer"}
        since = anywhere[anywhere.index(here[-1]) :]
        return len(tries) >= TRIES or any(each.outcome == "reached" for each in since)
    return bool(here) or any(x.outcome == "reached" and _is_recent(x, week) for x in anywhere)
