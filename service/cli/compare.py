"""`trustcast compare`."""

import sys
from typing import Annotated

import typer

from service.cli.app import SkipRefused, Sources, app
from service.presentation.printing import Format, show
from trustcast.model_names import DEFAULT_MODEL


@app.command()
def compare(
    sources: Sources = None,
    course: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    year: Annotated[str | None, typer.Option(help="One year, not every closed one.")] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Score every Nth week.")] = 4,
    holdout: Annotated[
        float | None, typer.Option(help="Learn from the year itself, less this share of it.")
    ] = None,
    skip_refused: SkipRefused = False,
    form: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.TABLE,
) -> None:
    """Try every model on a course's past years. With no SOURCE, they come from the store."""
    from rich.console import Console
    from rich.text import Text

    from jobs.replay.compare import compare as run
    from jobs.replay.compare import summary
    from service import settings
    from service.presentation import wording
    from service.replay import choosing, reading

    chosen = settings.load()
    source = reading.Source(sources, chosen)
    with (
        source.years(model=DEFAULT_MODEL, skip_refused=skip_refused) as years,
        Console(stderr=True).status("Learning") as status,
    ):
        courses = choosing.courses(years, [course] if course else [])
        names = sorted(name for name in years if name.course in courses)
        weekly = run(
            years,
            choosing.years(years, courses, year, closed=True) if year else names,
            every=every,
            holdout=holdout,
            progress=lambda name, week: status.update(Text(f"{name.year}, week {week}")),
        )
    show(summary(weekly), form)
    weeks = wording.counted(len(weekly.groupby(["year", "week"])), "week")
    held = (
        "" if holdout is None else f", on a holdout of {wording.percent(holdout)} of its learners"
    )
    print(
        f"Means over {weeks} of {courses[0]} {wording.listing(weekly.year.unique())}{held}. "
        "Lower is better for brier, grade_error and seconds.",
        file=sys.stdout if form is Format.TABLE else sys.stderr,
    )
