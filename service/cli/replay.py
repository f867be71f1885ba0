"""`trustcast replay`."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.allocator import share_memory
from service.cli.app import SkipRefused, Sources, app
from trustcast import limits, model_names

_MODELS = (
    f"{', '.join(model_names.MODEL_NAMES)}, or a model that has sent `prediction` events. "
    "By default, the one in the course's settings."
)


def _model(name: str) -> str:
    try:
        return model_names.checked(name)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


@app.command()
def replay(
    sources: Sources = None,
    course: Annotated[
        list[str] | None, typer.Option(help="Needed if there are several. It can be repeated.")
    ] = None,
    every_course: Annotated[bool, typer.Option("--all", help="Replay every course.")] = False,
    year: Annotated[str | None, typer.Option(help="By default, the latest to have begun.")] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="Where files go.")] = Path("replay"),
    model: Annotated[
        str | None,
        typer.Option(help=_MODELS, parser=_model, metavar="NAME"),
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(help="Learn from the year itself, and score this share of its learners."),
    ] = None,
    calls: Annotated[
        int | None,
        typer.Option(
            min=1, max=limits.CALLS, metavar="N", help="Also list and score N calls a week."
        ),
    ] = None,
    skip_refused: SkipRefused = False,
    save: Annotated[
        bool, typer.Option("--save", help="Also store the result, for the dashboards.")
    ] = False,
) -> None:
    """Run a year again week by week, and see how far its predictions could be trusted.

    With no SOURCE, it reads the store.
    """
    share_memory()
    from service import settings
    from service.replay import reading

    if save and holdout is not None:
        raise typer.BadParameter("a --holdout is an experiment, and cannot be saved")
    if course and every_course:
        raise typer.BadParameter("give --course or --all, not both")
    chosen = settings.load()
    source = reading.Source(sources, chosen)
    with source.years(model=model, skip_refused=skip_refused) as years:
        # Not before, since these load pandas, which can be done while the files are read.
        from service.replay import choosing
        from service.replay.running import Replays

        courses = choosing.courses(years, course or (), every=every_course)
        names = choosing.years(years, courses, year, closed=holdout is not None)
        if every_course and not (sources or year or holdout):
            names = sorted({*names, *choosing.begun(years, source.synced_years())})
        programs = None
        if every_course:
            from service.replay.programs import ReplayedPrograms

            programs = ReplayedPrograms(chosen.every_program)
        failures = Replays(source, out, holdout, save, programs, calls).run(years, names)
    if programs:
        programs.deliver(out)
    raise typer.Exit(int(failures > 0))
