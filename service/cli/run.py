"""`run`: every weekly run that is due, now."""

from typing import Annotated

import typer

from service.cli.app import app


@app.command()
def run(
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only the weeks that were due by then.")
    ] = None,
) -> None:
    """Do every weekly run that is due, and send the e-mails that wait."""
    from datetime import UTC, datetime

    from service import tasks
    from service.context import Context
    from trustcast import clock
    from trustcast.errors import InputError
    from trustcast.store.runs import queue

    now = clock.moment(as_of, "--as-of") if as_of else clock.now()
    if now > max(clock.now(), datetime.now(UTC)):
        raise InputError("--as-of is in the future, and a week once published is never rewritten")
    context = Context.open()
    outcomes = tasks.run_due(context, now, force=True)
    lines = [line for outcome in outcomes if (line := outcome.describe())]
    with context.store.read() as db:
        stuck = queue.open_years(db) - {outcome.name for outcome in outcomes}
        waiting = [name for name in sorted(stuck) if queue.open_runs(db, name)[0].due_at <= now]
    lines += [f"{' '.join(name)}: waits until the topic's events are stored" for name in waiting]
    if sent := tasks.send(context):
        lines.append(f"E-mails sent: {sent}")
    print("\n".join(lines) or "No run is due. `trustcast status` says what is stored.")
    raise typer.Exit(any(outcome.failed for outcome in outcomes))
