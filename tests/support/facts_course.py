"""A hand-made course beside the simulated one, whose history it borrows, and its pages as text."""

import csv
import html
import io
import re
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from jobs.weekly.scheduler import run_due
from service.app import create_app
from service.pages.links import learner_link, year_link
from tests.support import events, page_school, present, stores, study_school, visiting
from trustcast.events.batch import YearId

NAME = YearId("made", "now")
ZONE = ZoneInfo("Europe/Paris")
TODAY = 45  # in the seventh of twelve weeks
START = present.TODAY - timedelta(days=TODAY)


def at(day):
    return datetime.combine(START, time(), ZONE) + timedelta(days=day)


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    return re.search(rf'<section class="card" id="{name}">(.*?)</section>', page, re.S)[1]


def table_rows(markup, kind):
    body = re.search(rf'<table class="[^"]*{kind}">.*?<tbody>(.*?)</tbody>', markup, re.S)[1]
    rows = re.findall(r"<tr>(.*?)</tr>", body, re.S)
    return [list(map(text, re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.S))) for row in rows]


@dataclass
class Course:
    school: page_school.School
    monkeypatch: object
    events: list = field(default_factory=list)
    stored: int = 0

    @classmethod
    def opened(cls, folders, monkeypatch, **details):
        return cls._begun(page_school.opened(folders), monkeypatch, **details)

    @classmethod
    def copy(cls, folders, monkeypatch, write):
        """A copy of the course as `write(course)` leaves it, which is called only once."""
        url = f"sqlite:///{folders.mktemp('copy')}/trustcast.db"
        name, stored = stores.copy(url, cls._fill, write)
        context = study_school.opened(url)
        school = page_school.School(context, name, create_app(context))
        course = cls(school, monkeypatch, list(stored), len(stored))
        course.set_clock(TODAY + 0.4)
        return course

    @classmethod
    def _fill(cls, url, write):
        with pytest.MonkeyPatch.context() as monkeypatch:
            write(
                course := cls._begun(page_school.staffed(*study_school.copy_to(url)), monkeypatch)
            )
        return course.school.name, course.events

    @classmethod
    def _begun(cls, school, monkeypatch, **details):
        course = cls(school, monkeypatch)
        course.add("course", start=str(START), weeks=12, timezone=ZONE.key, **details)
        course.set_clock(TODAY + 0.4)
        return course

    def set_clock(self, day):
        self.monkeypatch.setenv("TRUSTCAST_NOW", at(day).isoformat())
        self.now, self.staff = at(day), self.school.visit("administrator")

    def add(self, kind, day=-1, **fields):
        own = {"id": f"made-{len(self.events):06}", "time": at(day).isoformat(), **NAME._asdict()}
        self.events.append(events.event(kind, **own | fields))
        return self.events[-1]

    def store(self):
        if new := self.events[self.stored :]:
            self.school.context.writer.append(events.batch_of(new))
        self.stored = len(self.events)

    def catch_up(self):
        self.store()
        self.school.catch_up()

    def run(self):
        self.store()
        outcomes = run_due(
            self.school.context.store, self.school.context.settings.options, self.now
        )
        assert [each.message for each in outcomes if each.name == NAME] == [None]

    def page(self, learner, explanation="bars"):
        response = self.staff.get(learner_link(NAME, learner), params={"explanation": explanation})
        assert response.status_code == 200
        return response.text

    def own_page(self, learner):
        visitor = visiting.signed_in(self.school.app, learner=learner)
        visitor.send_form(year_link(NAME, "me/consent"), answer="yes")
        return visitor.get(year_link(NAME, "me")).text

    def listed(self):
        page = self.staff.get(year_link(NAME, "learners")).text
        return {row[0]: row[1:] for row in table_rows(page, "learners")}

    def exported(self):
        content = self.staff.get(year_link(NAME, "learners.csv")).content.decode("utf-8-sig")
        return {row["learner"]: row for row in csv.DictReader(io.StringIO(content))}
