"""Turns the notices of a run into one message for each recipient."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from jobs.notifications import alert_mail
from jobs.notifications.notify import MailConfig
from jobs.notifications.options import CHANNEL
from trustcast import clock
from trustcast.results.notices import AlertId, Notice
from trustcast.store import outbox
from trustcast.store.alerting import acknowledgements, pending
from trustcast.store.database import Connection, Store, lock

STALLED_AFTER = timedelta(minutes=10)  # with no week published
LONGEST_RUN = timedelta(hours=12)
RESUMING = timedelta(minutes=5)  # for a scheduler that has been down to take up its run again


def release(store: Store, mail: MailConfig, *, force: bool = False) -> None:
    """Move every notice to the outbox in one transaction, once no run is under way."""
    with store.read() as db:
        if not pending.waiting_since(db):
            return
    with store.write() as db:
        lock(db, "programs")
        if force or not pending.run_under_way(db):
            _address(db, pending.take(db), mail)


def release_if_stalled(store: Store, mail: MailConfig) -> None:
    """A course that is stuck must not hold back the others' alerts for long."""
    now = clock.now()
    with store.read() as db:
        if not (since := pending.waiting_since(db)):
            return
        waited, seen_at = now - since, pending.stalled_at(db)
        stalled = waited >= LONGEST_RUN or (waited >= STALLED_AFTER and has_stalled(db))
    if stalled != (seen_at is not None):
        with store.write() as db:
            pending.set_stalled_at(db, now if stalled else None)
    elif seen_at and now - seen_at >= RESUMING:
        release(store, mail, force=True)


def has_stalled(db: Connection) -> bool:
    last = pending.last_published(db)
    return last is None or clock.now() - last >= STALLED_AFTER


def _address(db: Connection, waiting: Sequence[pending.PendingNotice], mail: MailConfig) -> None:
    """People who are owed the same message share one e-mail."""
    muted = {key for key, x in acknowledgements.stored(db).items() if x.is_muted(clock.now())}
    owed, spelling = defaultdict(list), dict[str, str]()
    for number, (languages, notice) in enumerate(waiting):
        for recipient, language in () if notice.id in muted else languages.items():
            owed[spelling.setdefault(recipient.lower(), recipient)].append((number, language))
    audiences = defaultdict(list)
    for recipient, entries in owed.items():
        channel = recipient.removeprefix(CHANNEL) if "@" not in recipient else None
        audiences[tuple(entries), channel].append(recipient)
    for (shared, channel), recipients in audiences.items():
        if notices := _net(waiting[number].notice for number in dict(shared)):
            language = _most_common(dict(shared))
            message = alert_mail.compose(notices, language, mail, brief=channel is not None)
            outbox.add(db, recipients, message, channel=channel)


def _net(notices: Iterable[Notice]) -> list[Notice]:
    """Each alert's last notice. One that began and ended since the last message is left out."""
    first, last = dict[AlertId, Notice](), {}
    for each in notices:
        first.setdefault(each.id, each)
        last[each.id] = each
    return [
        x for key, x in last.items() if x.firing or not first[key].firing or first[key].reminder
    ]


def _most_common(languages: Mapping[int, str]) -> str:
    return Counter(sorted(languages.values())).most_common(1)[0][0]
