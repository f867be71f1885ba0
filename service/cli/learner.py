"""`trustcast learner`: a learner's right to see their data, and to have it erased."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError
from trustcast.private_files import open_private

learner = typer.Typer(no_args_is_help=True, help="Export or erase all that is held on a learner.")
app.add_typer(learner, name="learner")


@learner.command()
def export(
    learner_id: Annotated[str, typer.Argument(metavar="ID", help="As in their events.")],
    out: Annotated[Path | None, typer.Option(help="A file, instead of standard output.")] = None,
) -> None:
    """Write all that is held on a learner, in every course, as JSON."""
    import msgspec

    from service.context import Context
    from trustcast.store.access_log import inbox
    from trustcast.store.privacy import export

    context = Context.open()
    inbox.file(context.store)
    with context.store.read() as db:
        found = export.export(db, learner_id)
    if not any(found["held"].values()):
        raise InputError(f"The store holds nothing under {learner_id}")
    context.command_log.download("all that is held", None, [learner_id])
    written = msgspec.json.format(msgspec.json.encode(found)) + b"\n"
    if out:
        with open_private(out) as file:
            file.write(written)
    else:
        sys.stdout.buffer.write(written)


@learner.command()
def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="As in their events.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, even at a terminal.")] = False,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Accept an id that the store has not seen.")
    ] = False,
) -> None:
    """Erase learners from every course for good, and refuse their events from now on."""
    from service.context import Context
    from trustcast.store.privacy import erasure

    if not yes and sys.stdin.isatty():
        typer.confirm(f"Erase {', '.join(ids)} from every course, for good?", abort=True)
    context = Context.open()
    gone = erasure.erase(context.writer, ids, unseen=unseen, log=context.command_log)
    rows = ", ".join(f"{table} {count:,}" for table, count in gone.items())
    print(f"Rows erased: {rows or 'none'}. Their events are refused from now on.")
