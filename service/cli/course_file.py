"""`trustcast init` and `trustcast rollover`."""

import os
import re
import shlex
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from consumers.course_file.draft import CourseDraft

Start = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The first day of week 1.")
]
Year = Annotated[str | None, typer.Option(help="The year's name.")]
Out = Annotated[Path | None, typer.Option(help="Where to write; by default COURSE-YEAR.toml.")]


class DateOrderChoice(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@app.command()
def init(
    exports: Annotated[
        list[Path],
        typer.Argument(
            metavar="EXPORT...", exists=True, help="One year's exports, or a folder of them."
        ),
    ],
    course: Annotated[str | None, typer.Option(help="The course's name in every year.")] = None,
    year: Year = None,
    start: Start = None,
    weeks: Annotated[int | None, typer.Option(min=1, max=156, help="Its length.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Paris.")] = None,
    date_order: Annotated[
        DateOrderChoice | None, typer.Option(help="If the dates leave doubt.")
    ] = None,
    platform_id: Annotated[str | None, typer.Option(help="If they hold many courses.")] = None,
    out: Out = None,
) -> None:
    """Write a course file from a year's exports, and say what is left to fill in."""
    from consumers.course_file import inference
    from consumers.course_file.survey import Survey
    from consumers.exports.parsed import DateHints
    from consumers.files import source_file
    from service import settings
    from trustcast import clock

    reading = settings.load().reading
    order: Any = date_order.value if date_order else reading.date_order
    first = start.date() if start else None
    hints = DateHints(order, first + timedelta(weeks=(weeks or 40) / 2) if first else None)
    survey = Survey(source_file.listed(exports, reading.encoding), hints, platform_id)
    given = {"course": course, "year": year, "start": first, "weeks": weeks, "timezone": timezone}
    stated: dict[str, Any] = {name: value for name, value in given.items() if value}
    stated["exports"] = _seen_from(out, exports)
    _write(inference.infer(survey, stated, clock.now().date()), out)


@app.command()
def rollover(
    course_file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    exports: Annotated[
        list[Path] | None, typer.Argument(metavar="[EXPORT]...", help="The new year's exports.")
    ] = None,
    start: Start = None,
    year: Year = None,
    out: Out = None,
) -> None:
    """Start another year's course file from this one, with every date moved."""
    from consumers.course_file import schema
    from consumers.course_file.rollover import roll_over
    from consumers.files.source_file import SourceFile

    if others := [path for path in exports or [] if path.suffix.lower() == ".toml"]:
        raise InputError(
            "rollover takes one course file, and then the new year's exports: run it again for "
            f"{others[0]}"
        )
    listed = _seen_from(out or course_file, exports or [])
    draft = roll_over(
        schema.load(SourceFile(course_file)), start.date() if start else None, year, listed
    )
    _write(draft, out or course_file.with_name(_file_name(draft)))


def _seen_from(out: Path | None, exports: list[Path]) -> list[str]:
    folder = out.parent if out else Path()
    paths = (
        path if path.is_absolute() else Path(os.path.relpath(path, folder)) for path in exports
    )
    return [path.as_posix() for path in paths]


def _file_name(draft: "CourseDraft") -> str:
    return re.sub(r"[^\w.-]+", "-", "{course}-{year}".format_map(draft.values)) + ".toml"


def _write(draft: "CourseDraft", out: Path | None) -> None:
    out = out or Path(_file_name(draft))
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(draft.text())
    except FileExistsError:
        raise InputError(f"{out} is there already: delete it, or give --out another name") from None
    count = len(draft.values.get("assessments", ()))
    print(f"Wrote {out}, with {count} assessment{'s' * (count != 1)}.")
    for name, (mark, why) in sorted(draft.to_do.items(), key=lambda item: item[1][0], reverse=True):
        print(f"  {mark:<8}{name}: {why}")
    path = shlex.quote(str(out))
    print(f"Edit it, then try: trustcast import --dry-run {path}")
    print(f"To see how well the year is predicted: trustcast replay {path}")
