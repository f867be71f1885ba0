"""Commands for trust studies."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from trustcast.study.records import Study

study = typer.Typer(no_args_is_help=True, help="Which explanations learners trust.")
app.add_typer(study, name="study")


@study.command("list")
def list_studies() -> None:
    """Every study, with its number and how far it has got."""
    from service.context import Context
    from trustcast.store import study as stored
    from trustcast.study.questionnaires import USABILITY

    with Context.open().store.read() as db:
        found = [(each, *stored.progress(db, each)) for each in stored.listed(db)]
    for each, joined, answered in found:
        print(f"{_described(each)}, {joined} joined, {answered.get(USABILITY, 0)} finished")
    if not found:
        print("No study yet. A manager starts one from a course's page.")


@study.command()
def report(
    numbers: Annotated[
        list[int] | None,
        typer.Argument(
            metavar="NUMBER...", help="From `study list`. Several are compared as groups."
        ),
    ] = None,
    course: Annotated[str | None, typer.Option(help="Take this course's latest study.")] = None,
    year: Annotated[str | None, typer.Option(help="Take this year's latest study.")] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write.")] = Path(
        "study"
    ),
    seconds_per_item: Annotated[
        float | None, typer.Option(min=0, help="Quicker answers are left out.", show_default="0.5")
    ] = None,
) -> None:
    """Clean and analyse a study's answers: one HTML file that opens offline, and CSV files."""
    from service.context import Context
    from service.study import report as study_report
    from trustcast.store import study as stored
    from trustcast.study.cleaning import SECONDS_PER_ITEM

    context = Context.open()
    with context.store.read() as db:
        chosen = _choose(stored.listed(db), numbers or [], course, year)
        pace = SECONDS_PER_ITEM if seconds_per_item is None else seconds_per_item
        collected = study_report.collect(db, chosen, pace)
        for each in chosen:
            what = f"answers to study {each.id}, under pseudonyms"
            context.command_log.download(what, each.name, stored.learners(db, each))
    print(*study_report.write(collected, out), sep="\n")


@study.command()
def questionnaires(folder: Annotated[Path, typer.Argument(file_okay=False)]) -> None:
    """Copy Trustcast's questionnaires into a new folder, to reword or translate."""
    from trustcast.study.questionnaires import OUR_WORDING

    if folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder.")
    shutil.copytree(OUR_WORDING, folder)
    print(*sorted(folder.iterdir()), sep="\n")


def _choose(
    studies: "list[Study]", numbers: list[int], course: str | None, year: str | None
) -> "list[Study]":
    fitting = [s for s in studies if course in (None, s.course) and year in (None, s.year)]
    choices = "".join(f"\n  {_described(each)}" for each in studies)
    if not studies:
        raise InputError("There is no study yet. A manager starts one from a course's page.")
    if not fitting or set(numbers) - {each.id for each in fitting}:
        raise InputError(f"There is no such study. There are:{choices}")
    if numbers:
        return [each for each in fitting if each.id in numbers]
    if len({each.course for each in fitting}) > 1:
        raise InputError(f"Give a study's number, or --course. There are:{choices}")
    return fitting[:1]


def _described(each: "Study") -> str:
    state = f"closed {each.closed_at:%Y-%m-%d}" if each.closed_at else "open"
    return f"{each.id}: {each.course} {each.year}, started {each.started_at:%Y-%m-%d}, {state}"
