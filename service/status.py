"""What is stored, what ran, what was refused and what is missing, for the terminal."""

from collections.abc import Iterator

from rich.cells import cell_len

from jobs.weekly import summary
from jobs.weekly.outcome import in_words
from service import retention
from service.access import people
from service.context import Context
from service.settings import Settings
from service.sync_health import SyncHealth
from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store import outbox, overview
from trustcast.store.alerting import pending
from trustcast.store.runs import revisions
from trustcast.store.runs.queue import REVISION

_TEXT_COLUMNS = 3  # the others are aligned to the right
_LAST_IMPORTS = 10
_LAST_REJECTED = 10
_FIRST_CLASHES = 20


def show(context: Context) -> None:
    summary.refresh(context.store, context.settings.options)
    with context.store.read() as db:
        years, queues = overview.years(db), overview.queues(db)
        rejected, backlogs = outbox.rejected(db), outbox.backlogs(db)
        held_since = pending.waiting_since(db)
        imports = overview.last_imports(db, _LAST_IMPORTS)
        revised = revisions.latest(db)
        clashes = people.clashes(db, context)
        sync = SyncHealth.read(db, context.settings, clock.now())
    if shown := [each for ids in list(clashes.values())[:_FIRST_CLASHES] for each in ids]:
        context.command_log.view("shared addresses", None, shown)
    years = {name: state for name, state in years.items() if state.year.events or state.run}
    print(f"Store: {context.store}")
    if years:
        print(*_table(years), sep="\n")
    else:
        print("No events are stored. Start with `trustcast import FILE` or `trustcast sync`.")
    for name, state in years.items():
        for line in _remarks(name, state, context.settings):
            print(f"{' '.join(name)}: {line}")
        if last := revised.get(name):
            print(f"{' '.join(name)}: {last.published_at:%Y-%m-%d %H:%M} UTC: {in_words(last)}")
    for line in sync.lines() if sync else ():
        print(line)
    for each in imports:
        result = "undone" if each.undone_at else f"{each.stored:,} events"
        print(f"Import {each.id}, {each.at:%Y-%m-%d %H:%M} UTC: {each.sources} ({result})")
    print(*_queues(queues), *_backlogs(backlogs, context.settings), sep="\n")
    if held_since:
        print(f"Alerts wait for the end of the run, since {held_since:%Y-%m-%d %H:%M} UTC")
    for line in (*_rejected_mail(rejected), *_clashes(clashes), *retention.status(context)):
        print(line)


def _table(years: dict[YearId, overview.YearState]) -> Iterator[str]:
    """Padded here, since Rich takes a second for a university's years, and cuts long names."""
    rows = [("Course", "Year", "State", "Learners", "Events", "Last run", "Alerts")]
    for name, state in years.items():
        year, run = state.year, state.run
        phase = "anonymised" if year.anonymised_at else state.phase
        counts = f"{year.learners or 0:,}", f"{year.events:,}"
        last = f"week {run.week} of {year.weeks}" if run else "none"
        rows.append((*name, phase, *counts, last, str(len(state.firing))))
    columns = []
    for place, cells in enumerate(zip(*rows, strict=True)):
        width = max(map(cell_len, cells))
        gaps = {cell: " " * (width - cell_len(cell)) for cell in set(cells)}
        columns.append([x + gaps[x] if place < _TEXT_COLUMNS else gaps[x] + x for x in cells])
    return map("  ".join, zip(*columns, strict=True))


def _remarks(name: YearId, state: overview.YearState, settings: Settings) -> Iterator[str]:
    year, options = state.year, settings.options(name.course)
    if year.anonymised_at:  # nothing about it can be acted on
        return
    if year.missing:
        yield f"its events wait: {year.missing}" if not year.has_course else year.missing
    if year.unsupported:
        yield year.unsupported
    if state.pending and state.pending.error:
        yield state.pending.error
    elif state.pending and state.pending.week == REVISION:
        yield "published weeks wait to be checked or run again; `trustcast run` does that"
    elif year.learners and not year.history:
        due = year.timetable(options).weeks_due(clock.now())
        if owed := len(due[state.run.week if state.run else 0 :]):
            yield f"weeks due and not yet published: {owed}; `trustcast run` does them"
    if state.run and state.run.training.has_little_history:
        yield f"has little history, so its predictions rest on {state.run.training.rests_on}"
    if state.run and state.run.training.model != options.model:
        yield f"its last run served the {state.run.training.model} model, not {options.model}"
    yield from map(str, state.run.training.excluded if state.run else ())
    for alert in state.firing:
        yield f"{alert.kind} since week {alert.since_week}: {alert.message}"
    followed = options.recipients or any(x.has(name.course) for x in settings.channels.values())
    if state.phase == "running" and settings.alerts_by == "outbox" and not followed:
        yield "nobody gets its alerts: set `recipients`"


def _queues(queues: overview.Queues) -> Iterator[str]:
    counts = [
        f"{total:,} {result}"
        for result, total in queues.events.items()
        if total or result != "corrected"
    ]
    yield f"Events so far: {', '.join(counts)}"
    if queues.quarantined:
        yield f"In the quarantine: {queues.quarantined:,}; `trustcast quarantine` says why"
    for row in queues.offsets:
        lost = f", {row.lost:,} deleted by the broker before they were read" * bool(row.lost)
        yield f"Topic {row.topic}, partition {row.partition}: {row.lag:,} messages behind{lost}"


def _backlogs(backlogs: list[outbox.Backlog], settings: Settings) -> Iterator[str]:
    for channel, count, error in backlogs:
        if channel:
            what = f"Messages waiting for the channel {channel}"
            cause = error if channel in settings.channels else "it is not in the settings"
        else:
            what = "E-mails waiting"
            cause = error if settings.smtp.host else "smtp.host is not set"
        yield f"{what}: {count}" + (f" ({cause})" if cause else "")


def _rejected_mail(mails: list[outbox.RejectedMail]) -> Iterator[str]:
    if mails:
        yield f"E-mails rejected for good: {len(mails):,}; `trustcast mail retry` tries them again"
    for mail in mails[-_LAST_REJECTED:]:
        when, recipients = f"{mail.rejected_at:%Y-%m-%d %H:%M} UTC", ", ".join(mail.recipients)
        yield f"  {when}, {recipients}: {mail.subject} ({mail.error})"


def _clashes(clashes: dict[str, list[str]]) -> Iterator[str]:
    if clashes:
        yield (
            f"Addresses that get no sign-in link, since learners share them: {len(clashes):,}; "
            "give each learner their own, or use `trustcast link --learner ID`"
        )
    for email, learners in list(clashes.items())[:_FIRST_CLASHES]:
        yield f"  {email}: {', '.join(learners)}"
