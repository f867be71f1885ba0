"""`trustcast quarantine`."""

import sys
from typing import Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

commands = typer.Typer(help="List refused events, retry them, or drop them.")
app.add_typer(commands, name="quarantine")

Numbers = Annotated[
    list[int] | None,
    typer.Argument(metavar="[NUMBER]...", min=0, max=2**62, help="Only these events."),
]
Reason = Annotated[str | None, typer.Option(help="Only events whose reason holds these words.")]
_SHOWN = 200


@commands.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        list_refused()


@commands.command("list")
def list_refused(
    numbers: Numbers = None,
    reason: Reason = None,
    last: Annotated[int, typer.Option(min=0, max=10**6, help="How many to show.")] = 10,
) -> None:
    """Count the refused events by reason, and show the latest."""
    from service.context import Context
    from trustcast.store.events import quarantine

    choice = quarantine.Choice(numbers or (), reason)
    context = Context.open()
    with context.store.read() as db:
        reasons, rows = quarantine.reasons(db, choice), quarantine.latest(db, choice, last)
        if rows:
            context.command_log.view("quarantine", None, quarantine.learners(db, rows))
    if not reasons:
        print("No such event is in the quarantine." if any(choice) else "The quarantine is empty.")
    for why, count in reasons:
        print(f"{count:>9,} {why}")
    for row in rows:
        content = row.payload.decode(errors="replace")
        if len(content) > _SHOWN and not numbers:
            content = content[:_SHOWN] + "..."
        print(f"\n{row.id}  {row.at:%Y-%m-%d %H:%M} UTC  {_harmless(row.place)}: {row.reason}")
        print(f"    {_harmless(content)}")


@commands.command()
def retry(numbers: Numbers = None, reason: Reason = None) -> None:
    """Read refused events again under the present settings. Exits with 1 if any are left."""
    from jobs.imports import retry
    from service.cli.importing import print_result
    from service.context import Context
    from trustcast.store.events import quarantine

    context, choice = Context.open(), quarantine.Choice(numbers or (), reason)
    with context.store.read() as db:
        learners = quarantine.chosen_learners(db, choice)
    context.command_log.record("change", "quarantine retried", None, learners)
    result = retry.retry(context.writer, context.settings.reading, choice)
    print_result(result)
    raise typer.Exit(int(bool(result.refused)))


@commands.command()
def export(numbers: Numbers = None, reason: Reason = None) -> None:
    """Print refused events one to a line, to mend by hand and import."""
    from service.context import Context
    from trustcast.store.events import quarantine

    context, choice = Context.open(), quarantine.Choice(numbers or (), reason)
    with context.store.read() as db:
        context.command_log.download("quarantine", None, quarantine.chosen_learners(db, choice))
        for page in quarantine.pages(db, choice):
            sys.stdout.buffer.writelines(
                b" ".join(row.payload.splitlines()) + b"\n" for row in page
            )


@commands.command()
def drop(
    numbers: Numbers = None,
    reason: Reason = None,
    everything: Annotated[bool, typer.Option("--all", help="Empty the quarantine.")] = False,
) -> None:
    """Delete refused events for good."""
    from service.context import Context
    from trustcast.store.events import quarantine

    if not (numbers or reason or everything):
        raise InputError("Say which events to drop: their numbers, --reason or --all")
    context, choice = Context.open(), quarantine.Choice(numbers or (), reason)
    with context.store.read() as db:
        learners = quarantine.chosen_learners(db, choice)
    with context.store.write() as db:
        if dropped := quarantine.drop(db, choice):
            context.command_log.erase(db, "quarantine", None, learners)
    print(f"Dropped {dropped:,}.")


def _harmless(text: str) -> str:
    """A sender's control characters must not reach the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
