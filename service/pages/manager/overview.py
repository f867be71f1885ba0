"""A manager's first page: how the school or one program is doing, and what needs attention."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response

from service.answered_alerts import Answers
from service.context import Context
from service.pages.links import link
from service.pages.manager.year_end import YearEnd
from service.pages.paging import Paged
from service.pages.program_rows import ProgramRow, program_rows
from service.pages.rendering import render
from service.pages.searching import has_words, search_words
from service.pages.year_status import YearStatus, brief_statuses, worst_first, year_statuses
from service.presentation.sparkline import sparkline
from trustcast import clock
from trustcast.programs.options import SCHOOL
from trustcast.results.notices import AlertId
from trustcast.results.programs import ProgramFigures
from trustcast.store import overview
from trustcast.store.alerting import acknowledgements
from trustcast.store.database import Connection
from trustcast.store.programs import results

PROGRAMS_PER_PAGE, COURSES_PER_PAGE = 12, 25
_PRINTED_ROWS = 17  # of programs and courses together, which is what fits one sheet


@dataclass(frozen=True)
class OverviewQuery:
    program: str = ""
    search: str = ""
    page: int = 1
    program_page: int = 1
    past_page: int = 1

    def link(self, **changes: object) -> str:
        chosen = asdict(self) | changes
        return link("/", **{name: value for name, value in chosen.items() if value != 1})


Asked = Annotated[OverviewQuery, Depends()]


@dataclass(frozen=True)
class Answered:
    """How a course's or a program's alerts have been answered, in a word or two."""

    answers: Answers

    def of_program(self, name: str) -> str:
        return self._of([AlertId.of_program(name)])

    def of_course(self, year: YearStatus) -> str:
        return self._of([AlertId.of_course(year.name, alert) for alert in year.firing])

    def _of(self, alerts: Sequence[AlertId]) -> str:
        if any(alert not in self.answers for alert in alerts):
            return "Needs an answer"
        muted = all(self.answers[alert].is_muted(clock.now()) for alert in alerts)
        return "Muted" if muted else "Acknowledged"


def overview_page(
    request: Request, context: Context, query: OverviewQuery, attended: Sequence[YearStatus]
) -> Response:
    chosen, wanted = query.program or SCHOOL, search_words(query.search)
    if (options := context.settings.every_program.get(chosen)) is None:
        raise HTTPException(404, "There is no such program.")
    with context.store.read() as db:
        not_over = overview.Selection(not_over_at=(now := clock.now()))
        running, over = brief_statuses(db, context, not_over), overview.finished(db, now)
        programs = program_rows(db, running)
        focus = next((each for each in programs if each.name == chosen), None)
        if chosen != SCHOOL:
            running = [year for year in running if options.has(year.name.course)]
            over, programs = [name for name in over if options.has(name.course)], []
        ranked = worst_first(running, overview.live_shares(db, not_over))
        found = [year for year in ranked if has_words(wanted, *year.name)]
        courses = _in_full(db, context, Paged.of(found, query.page, COURSES_PER_PAGE))
        finished = groupby((name for name in over if has_words(wanted, *name)), lambda x: x.course)
        by_course = [(course, list(names)) for course, names in finished]
        past = Paged.of(by_course, query.past_page, COURSES_PER_PAGE)
        shown = overview.years(db, overview.Selection(courses=[course for course, _ in past.rows]))
        foreseen = _foreseen_leaving(db, focus) if focus else None
        year_end = YearEnd.read(db, focus) if focus and not focus.running else None
        answers = Answered(acknowledgements.standing(db))
    programs = [
        x for x in programs if x.is_current and x is not focus and has_words(wanted, x.name)
    ]
    listed = Paged.of(programs, query.program_page, PROGRAMS_PER_PAGE)
    return render(
        request,
        "manager/courses.html",
        query=query,
        program=None if chosen == SCHOOL else chosen,
        focus=focus,
        foreseen=foreseen,
        year_end=year_end,
        has_years=bool(running or over),
        running=running,
        programs=listed,
        courses=courses,
        printed_courses=_PRINTED_ROWS - len(listed.rows),
        past=past,
        gaps_left={name for name, state in shown.items() if state.doubt.gap_unresolved},
        attended=attended,
        answers=answers,
        sparkline=sparkline,
    )


def _in_full(db: Connection, context: Context, brief: Paged[YearStatus]) -> Paged[YearStatus]:
    shown = overview.Selection(courses={year.name.course for year in brief.rows})
    full = {year.name: year for year in year_statuses(db, context, shown)}
    return replace(brief, rows=[full[year.name] for year in brief.rows])


def _foreseen_leaving(db: Connection, program: ProgramRow) -> ProgramFigures | None:
    """What was expected in the last week whose leavers are known."""
    left = program.outlook.state.figure("realised", "leave")
    rows = results.figures(db, program.name, "live", left.week, scope="leave") if left else []
    return next(iter(rows), None)
