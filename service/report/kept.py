"""A year's reports, kept as text since they cannot be made again once its learners are gone."""

import msgspec

from service.presentation import charts
from service.report import gaps, year_report
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.facts.profile import YearProfile
from trustcast.store import study as studies
from trustcast.store import summaries as year_summaries
from trustcast.store.database import Connection
from trustcast.store.events import loading
from trustcast.store.privacy import anonymised
from trustcast.store.runs import results, revisions, shown

REPORT = "report"
_PLOTLY = "\0"  # stands for Plotly's script, which is most of a report and the same in each


def study_title(number: int) -> str:
    return f"study {number}"


def summaries(
    db: Connection, name: YearId, options: CourseOptions, *, simulated: bool
) -> dict[str, str]:
    from service.study import report as study_report  # its statistics would slow the server's start

    pages = {
        study_title(each.id): study_report.page(study_report.collect(db, [each]))
        for each in studies.listed(db, name)
    }
    figures = {}
    state = year_summaries.state(db, name)
    if state.events and state.details and (weeks := results.weeks(db, name)):
        year, realised = YearProfile.of(loading.load(db, name, options)), results.realised(db, name)
        predicted, rerun = shown.predicted(db, name), revisions.rerun_while_frozen(db, name)
        pages[REPORT] = year_report(
            year, weeks, realised, simulated=simulated, predicted=predicted, rerun=rerun
        )
        if found := gaps.work_out(db, year):
            figures[gaps.TITLE] = msgspec.json.encode(found).decode()
    script = charts.plotly_script().read_text("utf-8") if pages else ""
    return {title: page.replace(script, _PLOTLY) for title, page in pages.items()} | figures


def page(db: Connection, name: YearId, title: str) -> str | None:
    text = anonymised.summary(db, name, title)
    return text and text.replace(_PLOTLY, charts.plotly_script().read_text("utf-8"))
