"""`run`: every weekly run that is due, now."""

from typing import Annotated

import typer

from service.cli.app import app


@app.command()
def run(
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only the weeks that were due by then.")
    ] = None,
    redo: Annotated[
        bool, typer.Option("--redo", help="First run a course's published weeks again.")
    ] = False,
    course: Annotated[str | None, typer.Option(help="The course to redo.")] = None,
    year: Annotated[
        str | None, typer.Option(help="The year to redo. Default: the open ones, or else the last.")
    ] = None,
    from_week: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Redo only from this week on.")
    ] = None,
) -> None:
    """Do every weekly run and revision that is due, and send the e-mails that wait."""
    from datetime import UTC, datetime

    from jobs.weekly.redo import request_redo
    from service import tasks
    from service.context import Context
    from trustcast import clock
    from trustcast.errors import InputError
    from trustcast.store.runs import queue

    now = clock.moment(as_of, "--as-of") if as_of else clock.now()
    if now > max(clock.now(), datetime.now(UTC)):
        raise InputError("--as-of is in the future, and a week is run only once it has ended")
    if redo and not course:
        raise InputError("--redo needs --course")
    if not redo and (course or year or from_week):
        raise InputError("--course, --year and --from-week say what to redo, so they need --redo")
    context = Context.open()
    redone = request_redo(context.store, course, year, from_week or 1) if course else []
    for name in redone:
        context.command_log.record("change", "weeks run again", name)
    if course and not redone:
        print(f"{course}: the service has published no week, so there is none to run again")
    outcomes = tasks.run_due(context, now, force=True)
    lines = [line for outcome in outcomes if (line := outcome.describe())]
    with context.store.read() as db:
        stuck = {each.name for each in queue.open_runs(db) if each.due_at <= now}
    waiting = sorted(stuck - {outcome.name for outcome in outcomes})
    lines += [f"{' '.join(name)}: waits until the topic's events are stored" for name in waiting]
    elsewhere = set(redone) - stuck - {each.name for each in outcomes if each.describe()}
    lines += [f"{' '.join(name)}: the running service ran it again" for name in sorted(elsewhere)]
    if sent := tasks.send(context):
        lines.append(f"{'Messages' if context.settings.channels else 'E-mails'} sent: {sent}")
    print("\n".join(lines) or "No run is due. `trustcast status` says what is stored.")
    raise typer.Exit(any(outcome.failed for outcome in outcomes))
