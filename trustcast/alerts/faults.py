"""Many courses' alerts, grouped by the fault that they point to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from trustcast.alerts.wording import Words, words
from trustcast.events.batch import YearId
from trustcast.results.notices import CourseNotice


@dataclass(frozen=True)
class Fault:
    """Alerts that fire for one likely cause, or that were resolved in the same way."""

    notices: list[CourseNotice]  # by course, with a course's gap before its drops

    @property
    def years(self) -> list[YearId]:
        return list(dict.fromkeys(each.name for each in self.notices))

    @property
    def lead(self) -> CourseNotice:
        """The alert that stands for the others: a gap if there is one, since drops follow it."""
        return min(self.notices, key=lambda each: each.alert.kind != "data_gap")

    def words(self, language: str) -> Words:
        return words(self.lead.alert, language)

    def other_titles(self, language: str) -> Counter[str]:
        """The number of courses that have each alert but the lead's."""
        titles = Counter(words(each.alert, language).title for each in self.notices)
        del titles[self.words(language).title]
        return titles


def faults(notices: Iterable[CourseNotice]) -> list[Fault]:
    """Those that fire come first, and among them the widest."""
    ordered = sorted(notices, key=lambda each: (each.name, each.alert.kind, each.alert.scope))
    mended = {x.name: x for x in reversed(ordered) if x.alert.is_feed_gap and not x.firing}
    grouped = defaultdict(list)
    for each in ordered:
        recovered = not each.firing and each.alert.kind == "trust_drop" and not each.id.model
        grouped[_cause(mended.get(each.name, each) if recovered else each)].append(each)
    found = map(Fault, grouped.values())
    return sorted(found, key=lambda fault: (not fault.lead.firing, -len(fault.years)))


def _cause(notice: CourseNotice) -> tuple[bool, str, str]:
    """A drop that a gap explains has that gap's advice. A resolved alert has only its title."""
    wording = words(notice.alert, "en")
    facts = notice.alert.facts
    advice = facts.get("cause", facts.get("reason", "")) if wording.cause else ""
    return notice.firing, notice.id.model, advice or wording.title
