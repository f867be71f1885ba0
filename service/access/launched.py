"""A visitor who came from a learning platform. Only their launch's own year knows them."""

from dataclasses import dataclass

from service.access.people import Person
from service.context import Context
from trustcast.store import roster
from trustcast.store.auth import users
from trustcast.store.auth.launches import Launch
from trustcast.store.auth.users import Grant
from trustcast.store.database import Connection


@dataclass(frozen=True, kw_only=True)
class LaunchedPerson(Person):
    """A teacher or a learner of one year, whatever role their account has."""

    launch: Launch

    @property
    def signature(self) -> str:
        """People choose their own names on a platform, so a name alone could pass for another."""
        return self.email or f"{self.name} ({self.launch.platform} user {self.launch.subject})"


def identify(db: Connection, context: Context, launch: Launch) -> LaunchedPerson | None:
    """The person behind a launch, unless there is nothing that they may see."""
    platform = context.settings.lti.get(launch.platform)
    if platform is None:
        return None
    if launch.learner:
        own = roster.find(db, launch.year_id, launch.learner)
        if own is None or not context.learner_page(db, launch.course):
            return None
        return LaunchedPerson(own.name or own.learner, "learner", enrolments=(own,), launch=launch)
    every_group = launch.role == "instructor" and platform.instructors == "every-group"
    groups = {""} if every_group else _granted_groups(db, launch)
    grants = tuple(Grant(launch.course, launch.year, group) for group in sorted(groups))
    name = launch.name or launch.email or launch.role.capitalize()
    return LaunchedPerson(name, "teacher", launch.email, grants, launch=launch) if grants else None


def _granted_groups(db: Connection, launch: Launch) -> set[str]:
    for user in users.listed(db, email=launch.email) if launch.email else []:
        return Person(user.email, "teacher", grants=user.grants).groups(launch.year_id)
    return set()
