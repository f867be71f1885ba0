"""Small simulated schools whose marks are on the wrong scale, and a manager who answers."""

from datetime import timedelta
from functools import cached_property

import sqlalchemy as sa
from bs4 import BeautifulSoup
from prometheus_client.parser import text_string_to_metric_families

from service import tasks
from service.app import create_app
from tests.support import stores, visiting
from tests.support.events import batch_of
from tests.support.program_school import course_events
from tests.support.running import context_of, mailing
from tests.support.small_school import NOW, at
from trustcast.alerts.wording import worded
from trustcast.results import Alert
from trustcast.store import tables
from trustcast.store.events import imports
from trustcast.store.runs import results, revisions

MANAGER = "manager@school.example"
WEEK = timedelta(weeks=1)
# The learners of each course. A small one raises no alert of its own, so their program does.
SIZES = {"courses": (50, 50, 50), "course": (50,), "program": (9,) * 8}


def events(kind, fault="wrong_scale"):
    """Nine weeks' events, of which the first seven have come by NOW."""
    how = {"fault": fault, "week": 9, "now": NOW + 2 * WEEK}
    return [x for n, size in enumerate(SIZES[kind]) for x in course_events(n, learners=size, **how)]


def _fill(url, kind):
    """Run up to week 7, with its e-mail still in the outbox."""
    context = context_of(url, defaults={"recipients": [MANAGER]})
    with at():
        context.writer.append(batch_of(events(kind)))
        tasks.run_due(context, NOW, force=True)


class AlertSchool:
    def __init__(self, url, smtp, monkeypatch, **settings):
        self.url, self.smtp, self._monkeypatch = url, smtp, monkeypatch
        self.now = NOW
        self.wait(timedelta())
        self.context = context_of(url, **mailing(smtp) | settings)
        self.store, self.app = self.context.store, create_app(self.context)

    @classmethod
    def copy(cls, kind, folders, smtp, monkeypatch, **settings):
        """One that has been run, and has sent its e-mail. `folders` is `tmp_path_factory`."""
        stores.copy(url := f"sqlite:///{folders.mktemp('copy')}/store.db", _fill, kind)
        school = cls(url, smtp, monkeypatch, **settings)
        assert len(school.sent()) == 1
        return school

    def wait(self, time):
        self.now += time
        self._monkeypatch.setenv("TRUSTCAST_NOW", self.now.isoformat())
        vars(self).pop("manager", None)

    def load(self, found):
        assert not self.context.writer.append(batch_of(found)).refused

    def correct_marks(self, kind):
        """Returns the import's number."""
        marks = [each for each in events(kind, None) if each["type"] == "mark"]
        return imports.run(self.context.writer, [batch_of(marks)], "marks.csv")[0]

    def redo(self, name):
        with self.store.write() as db:
            revisions.request(db, name, "redo", 1)

    def tick(self, force=True):
        """Returns the e-mails that it sent."""
        outcomes = tasks.run_due(self.context, self.now, force=force)
        assert [each.message for each in outcomes if each.failed] == []
        return self.sent()

    def sent(self):
        before = len(self.smtp.messages)
        tasks.send(self.context)
        return self.smtp.messages[before:]

    @cached_property
    def manager(self):
        return visiting.signed_in(self.app, visiting.add_user(self.context, MANAGER, "manager"))

    def form(self, page="/alerts", action="acknowledge"):
        """The page's first such form: its address, and what it sends when nothing is changed."""
        form = BeautifulSoup(self.manager.get(page).text, "html.parser").select_one(
            f"form[action^='/alerts/{action}']"
        )
        fields = {}
        for each in form.select("input[type=hidden], input[checked]"):
            fields.setdefault(each["name"], []).append(each["value"])
        return form["action"], fields

    def answer(self, page="/alerts", action="acknowledge", status=303, **entered):
        address, fields = self.form(page, action)
        response = self.manager.post(address, data=fields | entered)
        assert response.status_code == status, response.text
        return response

    def get(self, path):
        return visiting.Visitor(self.app).get(path)

    def answers(self):
        return [each["acknowledgement"] for each in self.get("/api/alerts").json()]

    def series(self, name):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return [x for family in families if family.name == name for x in family.samples]


def text(mail):
    return mail.get_body(("plain",)).get_content()


def raise_alert(db, name):
    """Make an alert fire in a sound year, as of its last run."""
    week = results.last_run(db, name).week
    facts = {"reason": "many_leavers_withheld", "judged_week": 1}
    alert = worded(Alert(week, "leavers", "leave", "firing", "", facts))
    db.execute(sa.insert(tables.alerts).values(name._asdict() | vars(alert)))
