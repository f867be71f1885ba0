"""The people whom the demo signs in, chosen from the simulated school."""

from typing import get_args

from service.access import people
from service.access.people import Person
from service.context import Context
from trustcast.store import overview, roster, simulated
from trustcast.store.auth.sessions import Principal
from trustcast.store.auth.users import Grant, StaffRole
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment
from trustcast.store.runs import results


def identify(db: Connection, context: Context, principal: Principal) -> Person | None:
    """As `people.identify`, plus the demo's roles. Those end once the store has real events."""
    if principal.demo_role and not simulated.is_simulated(db):
        return None
    if principal.demo_role == "adviser":
        return Person("Demo adviser", "adviser", simulated.ADVISER, advises=True)
    for role in get_args(StaffRole):
        if principal.demo_role == role:
            return Person(f"Demo {role}", role, grants=_grants(db) if role == "teacher" else ())
    return people.identify(db, context, principal)


def _grants(db: Connection) -> tuple[Grant, ...]:
    """The demo's teacher has the largest group of every course."""
    largest = roster.largest_groups(db)
    return tuple(Grant(course, "", group or "") for course, group in largest.items())


def learner(db: Connection) -> Enrolment | None:
    """The learner at the first quartile of predicted grades, in the first running course."""
    for name, state in overview.years(db).items():
        if state.run and state.phase == "running":
            grades = results.sheet(db, name, state.run.week, columns=["learner", "grade"])
            enrolled = roster.table(db, name).learner
            if grades is not None and len(grades := grades[grades.learner.isin(enrolled)]):
                ranked = grades.sort_values("grade").learner
                return roster.find(db, name, ranked.iloc[len(ranked) // 4])
    return None
