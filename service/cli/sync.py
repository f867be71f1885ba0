"""`trustcast sync`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app

if TYPE_CHECKING:
    from jobs.sync.result import SyncResult
    from trustcast.store.moodle.records import SyncedCourse


@app.command()
def sync(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how courses are matched, and store nothing.")
    ] = False,
    grants: Annotated[
        bool, typer.Option("--grants", help="Print the SQL for a role that can only do this.")
    ] = False,
) -> None:
    """Read what is new in Moodle's database, once. Exits with 1 if anything is refused."""
    from consumers.moodle.database.grants import script
    from consumers.moodle.database.site import Site, address_of
    from jobs import facts
    from jobs.sync import run
    from jobs.weekly import summary
    from service import settings, tasks
    from service.context import Context

    chosen = settings.load()
    address_of(chosen.moodle)  # so that a wrong setting makes no store
    if grants:
        with Site(chosen.moodle) as site:
            print(script(site))
        return
    if dry_run:
        context = Context.open_for_dry_run()
        result = run.dry_run(context.writer, chosen.moodle)
    else:
        context = Context.open(chosen, create=True)
        result = tasks.sync(context)
        summary.refresh(context.store, chosen.options)
        facts.refresh(context.store, chosen.options, only_predicted=True)
    print("\n".join([*(_matches(result) if dry_run else ()), *_report(result, dry_run)]))
    raise typer.Exit(int(bool(result.problems)))


def _matches(result: "SyncResult") -> Iterator[str]:
    rows: list[tuple[str, ...]] = [
        ("Id", "Short name", "Course", "Year", "Start", "Weeks", "Learners")
    ]
    for each in result.courses.values():
        state = each.state
        if each.name and not state.left_out:
            facts = (
                each.moodle_id,
                state.short_name,
                *each.name,
                state.start,
                state.weeks,
                state.learners,
            )
            rows.append(tuple(map(str, facts)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield ""


def _report(result: "SyncResult", dry_run: bool) -> Iterator[str]:
    from service.presentation.wording import counted

    every = list(result.courses.values())
    followed = [each for each in every if each.name and not each.state.left_out]
    left_out = sum(bool(each.state.left_out) for each in every)
    for each in every:
        if dry_run or each.state.problem or each.moodle_id in result.read:
            yield from (f"{each.state.short_name}: {line}." for line in _remarks(each, dry_run))
    for accounts in sorted(result.shared):
        yield f"Moodle's users {' and '.join(map(str, accounts))} have the same ID number."
    yield from result.notes
    if result.erased:
        yield f"Not read, since they were erased: {counted(len(result.erased), 'learner')}."
    if result.renamed:
        yield f"Renamed after a change of ID number: {counted(result.renamed, 'learner')}."
    rest = f", and {left_out:,} left out" + " (--dry-run says why)" * (not dry_run)
    yield f"{counted(len(followed), 'Moodle course')} followed{rest * bool(left_out)}."
    if compared := [each.state.totals for each in followed if each.state.totals]:
        totals, wrong = (
            sum(each.compared for each in compared),
            sum(each.mismatches for each in compared),
        )
        yield f"In those that have ended, {totals - wrong:,} of {totals:,} totals equal Moodle's."
    removed = f", and {result.removed:,} that Moodle has changed taken out" * bool(result.removed)
    yield (
        "Dry run: nothing was stored."
        if dry_run
        else f"{counted(result.stored, 'event')} stored{removed}."
    )


def _remarks(course: "SyncedCourse", dry_run: bool) -> Iterator[str]:
    state, totals = course.state, course.state.totals
    if state.problem:
        yield state.problem
    elif state.left_out:
        yield from [f"left out, since {state.left_out}"] if dry_run or course.name else []
        return
    yield from state.notes
    if totals and totals.stale:
        yield "its totals were not compared, since Moodle has yet to regrade it"
    elif totals and totals.mismatches:
        yield totals.difference
