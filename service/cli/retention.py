"""`trustcast retention`."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from jobs.retention import Outcome

_TABLES = {
    "roster": "names and addresses",
    "run_artifacts": "tables of predictions",
    "superseded_predictions": "tables that revisions replaced",
}


@app.command()
def retention(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and delete nothing.")
    ] = False,
    days: Annotated[
        int | None,
        typer.Option(min=0, max=36500, help="With --dry-run: try this for keep_personal_days."),
    ] = None,
) -> None:
    """Anonymise the years that closed over keep_personal_days ago, and expire the access log.

    Exits with 1 if a year that is due could not be done.
    """
    from service import retention as policy
    from service.context import Context
    from service.presentation.wording import counted

    if days is not None and not dry_run:
        raise InputError("--days needs --dry-run. To delete, set keep_personal_days")
    context = Context.open()
    days = context.settings.keep_personal_days if days is None else days
    if dry_run:
        print("Dry run: nothing is deleted.")
    outcomes = []
    if days is None:
        print("keep_personal_days is not set, so no year is anonymised.")
    else:
        for each in policy.anonymise(context, days, context.command_log, dry_run=dry_run):
            print(_described(each, dry_run), flush=True)
            outcomes.append(each)
        if not outcomes:
            print(f"No year is due: none that is left closed over {counted(days, 'day')} ago.")
    if old := policy.expire_access_log(context, dry_run=dry_run):
        print(f"Entries of the access log {'to delete' if dry_run else 'deleted'}: {old:,}")
    raise typer.Exit(any(each.obstacle for each in outcomes))


def _described(outcome: "Outcome", dry_run: bool) -> str:
    from service.presentation.wording import counted

    year = f"{' '.join(outcome.year.name)}, closed {outcome.year.closes_at:%Y-%m-%d}"
    if outcome.obstacle:
        return f"{year}: not anonymised: {outcome.obstacle}"
    rows = ", ".join(
        f"{_TABLES.get(table, table.replace('_', ' '))} {count:,}"
        for table, count in outcome.rows.items()
    )
    got, deleted = ("would get", "To delete") if dry_run else ("got", "Deleted")
    learners = counted(outcome.learners, "learner")
    fate = f"{learners} {got} random ids"
    if not outcome.year.has_calendar:
        fate = f"it has no calendar, so all the events of its {learners} go"
    return f"{year}: {fate}. {deleted}: {rows or 'no rows'}."
