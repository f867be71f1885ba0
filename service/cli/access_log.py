"""`trustcast access-log`."""

import sys
from typing import Annotated, Literal

import typer

from service.cli.app import app


@app.command("access-log")
def access_log(
    learner: Annotated[str | None, typer.Option(metavar="ID", help="Only about them.")] = None,
    user: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Only by this person, token or system account."),
    ] = None,
    course: Annotated[str | None, typer.Option(help="Only in this course.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only from then on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Only before then.")] = None,
    each_learner: Annotated[
        bool, typer.Option("--each-learner", help="A row for each learner on a list.")
    ] = False,
    form: Annotated[Literal["table", "csv"], typer.Option("--format")] = "table",
) -> None:
    """Who saw, downloaded, changed or erased learners' data, oldest first. Times are in UTC."""
    from service.context import Context
    from service.presentation.access_log import as_table
    from service.presentation.printing import Format, show
    from trustcast import clock
    from trustcast.store.access_log import inbox, reading

    only = reading.Filter(
        learner,
        user,
        course,
        since=clock.moment(since, "--since") if since else None,
        until=clock.moment(until, "--until") if until else None,
    )
    context = Context.open()
    inbox.file(context.store)
    with context.store.read() as db:
        rows = list(reading.every(db, only, each_learner=each_learner))
    context.command_log.view("access log", None, reading.named(rows))
    if rows or form == "csv":
        show(as_table(rows), Format(form))
    else:
        print("The access log has no such entry.", file=sys.stderr)
