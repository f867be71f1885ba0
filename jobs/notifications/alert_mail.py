"""The message for the alerts of one run: of one course, of one program, or a summary of several."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from jobs.notifications.notify import MailConfig
from jobs.notifications.templating import render
from trustcast import clock
from trustcast.alerts.faults import Fault, faults
from trustcast.alerts.wording import Words, listed, sentences, words
from trustcast.events.batch import YearId
from trustcast.programs import wording as program_wording
from trustcast.results.notices import CourseNotice, Notice, ProgramNotice
from trustcast.store.outbox import Mail

SHARED_FROM = 3  # courses: from here on a fault is said to have one cause
Variables = dict[str, Any]


def compose(
    notices: Sequence[Notice], language: str, config: MailConfig, *, brief: bool = False
) -> Mail:
    """A `brief` one is for a channel."""
    variables = _Composer(language, config.url.rstrip("/")).variables(notices)
    subject = " ".join(render("subject.txt", variables, config.templates).split())
    bodies = ["channel.txt"] if brief else ["alert.txt", "alert.html"]
    return Mail(subject, *(render(name, variables, config.templates) for name in bodies))


class _Composer:
    """The templates' variables, which are the same for a course, a program and a summary."""

    def __init__(self, language: str, url: str) -> None:
        self._language, self._url, self._texts = language, url, sentences(language)

    def variables(self, notices: Sequence[Notice]) -> Variables:
        courses = [each for each in notices if isinstance(each, CourseNotice)]
        programs = [each for each in notices if isinstance(each, ProgramNotice)]
        years = {each.name for each in courses}
        if len(years) + len(programs) > 1:
            heading = self._summary_heading(len(years), len(programs))
            alerts = [self._fault(each) for each in faults(courses)]
            alerts += [self._program(each, named=True) for each in programs]
        elif programs:
            heading, alerts = self._program_heading(programs[0]), [self._program(programs[0])]
        else:
            heading, alerts = self._course_heading(courses[-1]), self._course(courses)
        return heading | {
            "language": self._language,
            "say": self._texts["mail"] | heading.get("say", {}),
            "firing": [each for each in alerts if each["state"] == "firing"],
            "resolved": [each for each in alerts if each["state"] == "resolved"],
        }

    def _course_heading(self, notice: CourseNotice) -> Variables:
        return notice.name._asdict() | {"week": notice.week, "link": self._link(notice.name)}

    def _program_heading(self, notice: ProgramNotice) -> Variables:
        return {
            "course": self._texts["program"]["name"],
            "year": notice.program,
            "week": program_wording.day(notice.week, self._language),
            "link": f"{self._url}/",
            "say": self._texts["program"]["mail"],
        }

    def _summary_heading(self, courses: int, programs: int) -> Variables:
        texts = self._texts["summary"]
        counts = [self._counted(*x) for x in ((courses, "courses"), (programs, "programs")) if x[0]]
        return {
            "course": texts["name"],
            "year": texts["and"].join(counts),
            "week": program_wording.day(clock.now().date(), self._language),
            "link": f"{self._url}/alerts",
            "say": texts["mail"],
        }

    def _course(self, notices: Sequence[CourseNotice]) -> list[Variables]:
        """Drops in trust come first. Advice that several share is given once, after the last."""
        notices = sorted(notices, key=lambda each: each.alert.kind != "trust_drop")
        worded = [words(each.alert, self._language) for each in notices]
        alerts = []
        for number, (notice, wording) in enumerate(zip(notices, worded, strict=True)):
            if any(later.cause == wording.cause for later in worded[number + 1 :]):
                wording = wording._replace(cause="", check="")
            alerts.append(self._alert(notice, wording, reminder=notice.reminder))
        return alerts

    def _program(self, notice: ProgramNotice, *, named: bool = False) -> Variables:
        wording = program_wording.words(notice.drop, self._language)
        if named:
            title = f"{self._texts['program']['name']} {notice.program} – {wording.title}"
            wording = wording._replace(title=title)
        return self._alert(notice, wording, reminder=notice.reminder)

    def _fault(self, fault: Fault) -> Variables:
        texts, lead, years = self._texts["summary"], fault.lead, fault.years
        wording, names = fault.words(self._language), [" ".join(name) for name in years]
        blanks = {
            "courses": self._counted(len(years), "courses"),
            "names": listed(names, self._texts),
        }
        parts = [wording.what]
        if len(years) > 1:
            shared = texts["shared"] if lead.firing and len(years) >= SHARED_FROM else ""
            example = texts["example"].format(name=" ".join(lead.name), what=wording.what)
            parts = [texts["where"].format_map(blanks), shared, example]
        if others := fault.other_titles(self._language):
            also = (
                f"{title} ({self._counted(count, 'courses')})" if len(years) > 1 else title
                for title, count in others.most_common()
            )
            parts.append(texts["also"].format(titles=texts["separator"].join(also)))
        title = f"{wording.title} ({blanks['courses'] if len(years) > 1 else names[0]})"
        wording = wording._replace(title=title, what=" ".join(filter(None, parts)))
        alert = self._alert(lead, wording, reminder=all(each.reminder for each in fault.notices))
        return alert | {"courses": [x._asdict() | {"link": self._link(x)} for x in years]}

    def _alert(self, notice: Notice, wording: Words, *, reminder: bool) -> Variables:
        if isinstance(notice, CourseNotice):
            scope, facts = notice.alert.scope, notice.alert.facts
        else:
            scope, facts = notice.drop.classes[0] if notice.drop else "overall", {}
        if reminder:
            wording = wording._replace(what=f"{self._texts['mail']['reminder']} {wording.what}")
        return wording._asdict() | {
            "state": "firing" if notice.firing else "resolved",
            "kind": notice.id.kind,
            "scope": scope,
            "facts": facts,
            "model": notice.id.model,
            "watched": facts.get("watched", False),
            "reminder": reminder,
            "courses": [],
        }

    def _counted(self, count: int, noun: str) -> str:
        one, many = self._texts["summary"][noun]
        return f"{count} {one if count == 1 else many}"

    def _link(self, name: YearId) -> str:
        course, year = (quote(part, safe="") for part in name)
        return f"{self._url}/courses/{course}/{year}"
