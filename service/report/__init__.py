"""Reports: single files that open offline, and name no learner."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from jobs.replay.calls import ReplayedCalls
from service.presentation.revisions import rerun_notice
from service.report import layout, of_audit, of_year
from service.report.calls import YearCalls
from trustcast.evaluation import checks
from trustcast.evaluation.predictions import Predictions
from trustcast.facts.profile import YearProfile
from trustcast.results import Realised, WeeklyResult
from trustcast.state import CourseYear
from trustcast.suppression import Predicted

__all__ = ["audit_report", "year_report"]


def year_report(
    year: CourseYear | YearProfile,
    weeks: Sequence[WeeklyResult],
    realised: Realised | None,
    holdout: float | None = None,
    *,
    simulated: bool = False,
    predicted: Predicted | None = None,
    rerun: Sequence[int] = (),
    calls: ReplayedCalls | None = None,
) -> str:
    """The report of a year, which is open while it has no `realised` view.

    `predicted` holds the headcounts as published, so that the report withholds what the pages do.
    `rerun` lists the weeks that were run again after they were frozen.
    """
    if not of_year.reported(weeks, year.course.grading.classes):
        return layout.empty("Year report", str(year))
    profile = year if isinstance(year, YearProfile) else YearProfile.of(year)
    subject = of_year.subject(profile, weeks, realised, holdout, predicted)
    if calls:
        subject = replace(subject, calls=YearCalls.of(calls, profile.attributes.index, realised))
    if notice := rerun_notice(rerun):
        subject = replace(subject, notices=[*subject.notices, notice])
    if simulated:
        label = "This school is simulated: no learner or mark here is real."
        subject = replace(subject, notices=[label, *subject.notices])
    return layout.render("Year report", subject)


def audit_report(
    frame: pd.DataFrame,
    title: str = "Predictions",
    *,
    at_risk: str | None = None,
    by: Sequence[str] = (),
    predictions: Predictions | None = None,
) -> str:
    """The report of anyone's predictions, given as to `trustcast.audit`.

    `at_risk` is the class that matters most to find, `by` names more columns to compare learners
    by, and `predictions` is the frame as `checks.read` gave it, if it has been read already.
    """
    subject = of_audit.subject(frame, predictions or checks.read(frame), title, at_risk, by)
    return layout.render("Audit", subject)
