"""Tells people again of an alert that still fires when its mute ends."""

from collections.abc import Mapping

from msgspec.structs import replace

from jobs.notifications.notify import MailConfig
from trustcast import clock
from trustcast.programs.options import ProgramOptions
from trustcast.results.notices import CourseNotice
from trustcast.state.in_memory import OptionsFor
from trustcast.store.alerting import acknowledgements, pending
from trustcast.store.alerting.acknowledgements import AnsweredAlert
from trustcast.store.database import Connection, Store, lock
from trustcast.store.programs import results


def remind(
    store: Store, options: OptionsFor, programs: Mapping[str, ProgramOptions], mail: MailConfig
) -> None:
    with store.read() as db:
        if not _due(db):
            return
    with store.write() as db:
        lock(db, "programs")
        told = results.notices(db)
        for notice, _ in _due(db):
            if isinstance(notice, CourseNotice):
                languages = mail.of_course(notice.name.course, options(notice.name.course))
            else:
                settings = programs.get(notice.program, ProgramOptions())
                languages = mail.of_program(notice.program, settings)
                told[notice.program].update(languages)
            pending.add(db, [replace(notice, reminder=True)], languages)
            acknowledgements.mark_reminded(db, notice.id)
        results.set_notices(db, told)


def _due(db: Connection) -> list[AnsweredAlert]:
    ended = {
        key: each
        for key, each in acknowledgements.stored(db).items()
        if each.muted_until and not each.is_muted(clock.now()) and not each.reminded
    }
    return acknowledgements.still_firing(db, ended)
