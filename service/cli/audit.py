"""`trustcast audit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli.app import app
from service.presentation.printing import Format, show
from trustcast.errors import InputError

_KEY = (
    "A class's accuracy is its recall: the share of its true members that were found. "
    "Its precision is the share of those predicted in it that belong there."
)


def _column(holds: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(metavar=metavar, help=holds, rich_help_panel="Columns with other names")


def _by_class(options: list[str]) -> dict[str, str]:
    pairs = [option.rpartition("=")[::2] for option in options]
    if len(dict(pairs)) < len(pairs):
        raise typer.BadParameter("give --probability CLASS=COLUMN once for each class")
    return dict(pairs)


@app.command()
def audit(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="CSV, Excel or Parquet: a row a prediction.",
        ),
    ],
    form: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.TABLE,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for trust.csv and report.html.")
    ] = None,
    at_risk: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class of the report's verdict.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Another column for the report's fairness tables."),
    ] = None,
    predicted: Annotated[str | None, _column("The predicted class.")] = None,
    actual: Annotated[str | None, _column("The true class.")] = None,
    probability: Annotated[
        list[str] | None, _column("A class's probability. Repeat it for each.", "CLASS=COLUMN")
    ] = None,
    week: Annotated[str | None, _column("The week.")] = None,
    learner: Annotated[str | None, _column("The learner.")] = None,
) -> None:
    """See how far anyone's predictions can be trusted.

    FILE has a `p_<class>` for each class; maybe `predicted`, `actual`, `week` and `course`.
    Usual names such as `y_true`, `y_pred` and `y_pred_proba` are understood.
    """
    from jobs.audit import read
    from trustcast.evaluation.columns import COMPARED, ColumnNames

    if (at_risk or by) and not out:
        raise typer.BadParameter("--at-risk and --by shape the report, so they need --out")
    if out and (out / "alerts.csv").exists():
        raise InputError(f"{out} holds a replay, whose files would be lost: choose another folder")
    roles = {"predicted": predicted, "actual": actual, "week": week, "learner": learner}
    names = ColumnNames(roles, _by_class(probability or []))
    frame, predictions = read(file, names, [*COMPARED, *(by or [])] if out else [])
    from trustcast.evaluation.table import trust_table  # pandas is loaded while the file is read

    table = trust_table(predictions)
    if out:
        from service.presentation.spreadsheet import write_csv
        from service.report import audit_report

        report = audit_report(
            frame, file.name, at_risk=at_risk, by=by or [], predictions=predictions
        )
        out.mkdir(parents=True, exist_ok=True)
        write_csv(table, out / "trust.csv")
        (out / "report.html").write_text(report, "utf-8")
    show(table, form, hidden=("as_of_week", "level_low", "level_high"))
    # Programs read the other formats, so there the notes go to standard error.
    for note in [*([_KEY] if form is Format.TABLE else []), *table.attrs["notes"]]:
        print(f"Note: {note}", file=sys.stdout if form is Format.TABLE else sys.stderr)
    if out:
        print(f"Wrote {out / 'trust.csv'} and {out / 'report.html'}", file=sys.stderr)
