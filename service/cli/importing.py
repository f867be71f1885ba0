"""`trustcast import`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from trustcast.events.batch import Batch
    from trustcast.store.events.writer import IngestResult


@app.command("import")
def import_files(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="Course files, exports, event files or OULAD; or folders or zips of them.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and store nothing.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the last import, or `--undo N` import N.")
    ] = False,
    new_learners: Annotated[
        bool,
        typer.Option("--new-learners", help="Accept exports whose learners are nearly all new."),
    ] = False,
) -> None:
    """Store the events of some files. Exits with 1 if any but erased learners' are refused."""
    from jobs import facts
    from jobs.imports import files
    from jobs.weekly import summary
    from service.context import Context
    from service.presentation.wording import counted
    from trustcast.store.events import imports
    from trustcast.store.events.writer import ERASED

    given = [str(source) for source in sources or ()]
    if undo and (dry_run or given[1:] or not all(word.isdecimal() for word in given)):
        raise InputError("--undo takes the number of one import, or nothing for the last")
    if not undo and not sources:
        raise InputError("Name the files to import")
    context = Context.open_for_dry_run() if dry_run else Context.open(create=not undo)
    refused = False
    if undo:
        asked = min(int(given[0]), 2**62) if given else None
        number, gone = imports.undo(context.writer, asked, context.command_log)
        print(f"Import {number} is undone: {counted(gone, 'event')} taken back.")
    else:
        reading = context.settings.reading
        reading = reading.model_copy(update={"new_learners": True}) if new_learners else reading
        made, result = files.run(
            context.writer,
            sources or (),
            reading,
            dry_run=dry_run,
            watch=_shown if sys.stderr.isatty() else iter,
            log=context.command_log,
        )
        print("Dry run: nothing was stored." if dry_run else f"Import {made}")
        print_result(result, "to store" if dry_run else "stored")
        refused = bool(result.refused.keys() - {ERASED})  # exports go on listing the erased
        if result.quarantined and not dry_run:
            print("`trustcast quarantine` lists what was refused.")
    if not dry_run:
        summary.refresh(context.store, context.settings.options)
        facts.refresh(context.store, context.settings.options, only_predicted=True)
    raise typer.Exit(int(refused))


def print_result(result: "IngestResult", stored: str = "stored") -> None:
    totals = result.totals
    print(f"{sum(totals.values()):>11,} read")
    print(f"{result.stored:>11,} {stored}")
    if result.corrected:
        print(f"{result.corrected:>11,} corrected")
    print(f"{result.repeated:>11,} repeated")
    for name, reasons in (("ignored", result.ignored), ("refused", result.refused)):
        print(f"{totals[name]:>11,} {name}")
        for reason, count in (+reasons).most_common():
            first = result.examples.get(reason) if name == "refused" else None
            print(f"{count:>17,} {reason}" + (f" (first: {first})" if first else ""))


def _shown(batches: Iterable["Batch"]) -> Iterator["Batch"]:
    from rich.console import Console

    events = 0
    with Console(stderr=True).status("Reading") as status:
        for batch in batches:
            events += batch.size
            status.update(f"Read {events:,} events")
            yield batch
