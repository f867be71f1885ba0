"""A simulated course that has been run, with staff of every role and some awkward names."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from jobs import facts
from jobs.weekly import summary
from service.app import create_app
from service.context import Context
from service.pages.links import year_link
from tests.support import events, present, study_school, visiting
from trustcast.events.batch import YearId
from trustcast.store.auth import advisees
from trustcast.store.auth.users import Grant
from trustcast.store.schema import of_year
from trustcast.store.tables import roster

MARKUP = '"><img src=x onerror=alert(1)><b id="injected">'
FORMULA = '=HYPERLINK("http://evil.example")'
# Each is the part of an address before the @.
STAFF = {
    "administrator": ("administrator", None),
    "manager": ("manager", None),
    "teacher": ("teacher", "group-2"),
    "colleague": ("teacher", "group-3"),
    "tutor": ("teacher", "group-1"),  # which has three learners
    "head": ("teacher", ""),
}


@dataclass
class School:
    context: Context
    name: YearId
    app: Any

    def link(self, page="", /, **query):
        return year_link(self.name, page, **query)

    def visit(self, who):
        """As one of STAFF, or as the learner of a row of the roster."""
        return visiting.signed_in(self.app, getattr(who, "email", f"{who}@staff.example"))

    def consenting(self, learner):
        visitor = self.visit(learner)
        assert visitor.send_form(self.link("me/consent"), answer="yes").status_code == 303
        return visitor

    def add_adviser(self, *learners):
        email = visiting.add_user(self.context, "adviser@staff.example", "adviser")
        with self.context.store.write() as db:
            advisees.give(db, email, [each.learner for each in learners])
        return "adviser"

    def learners(self, group=None, withdrawn=False):
        which = {"withdrawn": withdrawn} | ({"group": group} if group else {})
        query = sa.select(roster).where(of_year(roster, self.name)).filter_by(**which)
        with self.context.store.read() as db:
            return db.execute(query.order_by("learner")).all()

    def add_event(self, kind, learner=None, **fields):
        """Store an event of this moment, and bring the roster and the facts up to date."""
        new = events.event(
            kind, learner=learner and learner.learner, **self.name._asdict(), **fields
        )
        new["time"] = (present.NOW - timedelta(seconds=1)).isoformat()
        self.context.writer.append(events.batch_of([new]))
        self.catch_up()

    def catch_up(self):
        for job in (summary, facts):
            job.refresh(self.context.store, self.context.settings.options)


def add_staff(context, name):
    for who, (role, group) in STAFF.items():
        grants = [] if group is None else [Grant(name.course, name.year, group)]
        visiting.add_user(context, f"{who}@staff.example", role, *grants)


def staffed(context, name):
    add_staff(context, name)
    return School(context, name, create_app(context))


def opened(folders, **settings):
    """A school of the caller's own. `folders` is `tmp_path_factory`."""
    return staffed(*study_school.copy(folders, **settings))
