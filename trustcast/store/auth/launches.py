"""Sessions that a learning platform opened. Each is for one year of one course."""

from datetime import timedelta
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.auth.sessions import digest, new_secret
from trustcast.store.database import put
from trustcast.store.tables import launches

CourseRole = Literal["instructor", "assistant", "learner"]


class Launch(NamedTuple):
    course: str
    year: str
    platform: str  # its name in the settings
    subject: str
    role: CourseRole
    name: str | None = None
    email: str | None = None  # of staff, if the platform vouches for it
    learner: str | None = None

    @property
    def year_id(self) -> YearId:
        return YearId(self.course, self.year)


def add(db: sa.Connection, launch: Launch, lasts: timedelta, old_secret: str) -> str:
    """Return the browser's new secret. It keeps the same person's launches, and nobody else's."""
    secret = new_secret()
    theirs = {"digest": digest(old_secret), "platform": launch.platform, "subject": launch.subject}
    db.execute(sa.update(launches).filter_by(**theirs).values(digest=digest(secret)))
    end(db, old_secret)
    row = launch._asdict() | {"expires_at": clock.now() + lasts}
    put(db, launches, [row | {"digest": digest(secret)}])
    return secret


def of_browser(db: sa.Connection, secret: str) -> dict[YearId, Launch]:
    theirs = sa.select(*launches.c[Launch._fields]).filter_by(digest=digest(secret))
    rows = db.execute(theirs.where(launches.c.expires_at > clock.now()).order_by("course", "year"))
    return {YearId(row.course, row.year): Launch(*row) for row in rows}


def end(db: sa.Connection, secret: str) -> None:
    db.execute(sa.delete(launches).filter_by(digest=digest(secret)))
