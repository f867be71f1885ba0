"""A manager's page to start a study, follow it, close it and read what it found."""

import io
from pathlib import Path
from typing import Annotated

import pandas as pd
from fastapi import Form, HTTPException, Request, Response

from service import explanations
from service.access.recording import Log
from service.access.roles import Manager, PathYear
from service.context import Context
from service.demo import people as demo_people
from service.demo.study import fill
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages.links import year_link
from service.pages.rendering import redirect, render, served_report
from service.pages.routing import new_router
from service.pages.year_status import year_status
from service.presentation.spreadsheet import write_csv
from service.study import learner_pages
from service.study.dependencies import PathStudy, still_open
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.limits import MIN_CELL_SIZE
from trustcast.store import study as stored
from trustcast.store.database import Connection
from trustcast.store.forms import drafts
from trustcast.study import questionnaires, responses
from trustcast.study.cleaning import SECONDS_PER_ITEM
from trustcast.study.records import Study

router = new_router()
PATH = "/courses/{course}/{year}/study"
NOTE_LENGTH = 1000


@router.get(PATH)
def studies(request: Request, context: Current, _: Manager, name: PathYear) -> Response:
    with context.store.read() as db:
        obstacle = _obstacle(db, context, name)
        followed = [(study, *stored.progress(db, study)) for study in stored.listed(db, name)]
        exportable = [s.id for s, *_ in followed if s.closed_at and _exportable(db, s) is not None]
        demo_learner = demo_people.learner(db) if context.demo else None
    return render(
        request,
        "study/templates/manager.html",
        name=name,
        obstacle=obstacle,
        running=[each for each in followed if not each[0].closed_at],
        closed=[each for each in followed if each[0].closed_at],
        exportable=exportable,
        explanations=explanations.ALL,
        wordings=_wordings(context),
        demo_year=demo_learner.year if demo_learner else None,
        note_length=NOTE_LENGTH,
    )


@router.post(PATH)
def start(
    context: Current,
    _: Manager,
    name: PathYear,
    approved: Confirmed,
    explanation: Annotated[list[str], Form(default_factory=list)],
    wording: Annotated[str, Form()] = "",
    note: Annotated[str, Form(max_length=2 * NOTE_LENGTH)] = "",  # a line break is sent as two
) -> Response:
    keys = [key for key in explanations.ALL if key in explanation]
    if len(keys) < 2:
        raise InputError("Choose at least two explanations to compare.")
    folder = _wordings(context).get(wording) if wording else questionnaires.OUR_WORDING
    if folder is None:
        raise InputError("There are no questionnaires of that name.")
    with context.store.write() as db:
        if obstacle := _obstacle(db, context, name):
            raise InputError(obstacle)
        stored.start(db, name, keys, questionnaires.load(folder), note.strip())
    return redirect(year_link(name, "study"))


@router.post(PATH + "/{number}/close")
def close(context: Current, _: Manager, study: PathStudy, sure: Confirmed) -> Response:
    with context.store.write() as db:
        stored.close(db, study)
        drafts.delete_under(db, learner_pages.address(study) + "/")
    return redirect(year_link(study.name, "study"))


@router.post(PATH + "/{number}/delete")
def delete(context: Current, _: Manager, study: PathStudy, log: Log, sure: Confirmed) -> Response:
    with context.store.write() as db:
        log.erase(db, f"answers to study {study.id}", study.name, stored.learners(db, study))
        stored.delete(db, _closed(study))
        drafts.delete_under(db, learner_pages.address(study) + "/")
    return redirect(year_link(study.name, "study"))


@router.post(PATH + "/{number}/simulate")
def simulate(context: Current, _: Manager, study: PathStudy) -> Response:
    if not context.demo:
        raise HTTPException(404, "Answers can be simulated in the demo only.")
    with context.store.write() as db:
        still_open(db, study)
        fill(db, study)
    return redirect(year_link(study.name, "study"))


@router.get(PATH + "/{number}/report")
def report(context: Current, _: Manager, study: PathStudy) -> Response:
    from service.report import kept
    from service.report.shell import POLICY
    from service.study import report as study_report  # its statistics would slow the server's start

    with context.store.read() as db:
        page = kept.page(db, study.name, kept.study_title(study.id))
        page = page or study_report.page(study_report.collect(db, [_closed(study)]))
    return served_report(page, POLICY, year_link(study.name, "study"))


@router.get(PATH + "/{number}/answers.csv")
def export(context: Current, _: Manager, study: PathStudy, log: Log) -> Response:
    with context.store.read() as db:
        rows = _exportable(db, _closed(study))
        learners = stored.learners(db, study)
    if rows is None:
        raise InputError(
            f"Fewer than {MIN_CELL_SIZE} learners gave usable answers, so all are withheld."
        )
    log.download(f"answers to study {study.id}, under pseudonyms", study.name, learners)
    write_csv(responses.pseudonymous(rows), file := io.BytesIO())
    saved_as = {"Content-Disposition": f'attachment; filename="study-{study.id}-answers.csv"'}
    return Response(file.getvalue(), 200, saved_as, "text/csv")


def _exportable(db: Connection, study: Study) -> pd.DataFrame | None:
    """The answers, unless too few learners gave any that count."""
    rows = responses.table(stored.screen_answers(db, study), study.wording, SECONDS_PER_ITEM)
    return rows if responses.respondents(rows) >= MIN_CELL_SIZE else None


def _closed(study: Study) -> Study:
    """Results read after each new participant would give that participant's answers away."""
    if not study.closed_at:
        raise InputError("This study is still open. Close it first.")
    return study


def _obstacle(db: Connection, context: Context, name: YearId) -> str | None:
    """Why no study can start, if there is a reason."""
    year = year_status(db, context, name)
    if not context.learner_page(db, name.course):
        return (
            "A study shows learners their own predictions, and this course keeps them hidden. "
            "Set learner_page = true in its settings first."
        )
    if year.over or year.phase == "closing":
        return "This year has ended. Start a study in a year that is running."
    if year.run is None:
        return (
            "There is no prediction to explain yet. A study can start after the first weekly run."
        )
    if (folder := context.settings.questionnaires) and not _wordings(context):
        return f"The setting questionnaires names {folder}, which has no subfolder of TOML files."
    return None


def _wordings(context: Context) -> dict[str, Path]:
    """The school's own sets of questionnaires, by the name of their folder."""
    root = context.settings.questionnaires
    return {path.parent.name: path.parent for path in sorted(root.glob("*/*.toml"))} if root else {}
