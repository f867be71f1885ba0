"""One of our own years, as the subject of a report."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from service.presentation import figures, wording
from service.presentation.models import Comparison
from service.report.risks import YearRisks
from service.report.subject import Subject, view
from trustcast.alerts.doubt import Doubt
from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.grading import Grading
from trustcast.course.scheme import cannot_follow
from trustcast.evaluation.checks import labels
from trustcast.evaluation.predictions import UNKNOWN, Predictions
from trustcast.facts.profile import YearProfile
from trustcast.results import Realised, WeeklyResult
from trustcast.results.risks import RISK_COLUMNS
from trustcast.suppression import Predicted, model_flags, shown_model_trust


def subject(
    year: YearProfile,
    weeks: Sequence[WeeklyResult],
    realised: Realised | None,
    holdout: float | None,
    headcounts: Predicted | None,
) -> Subject:
    learners, classes = year.attributes.index, year.course.grading.classes
    rows = _rows(weeks, classes)
    place = _places(rows.learner, learners)
    outcomes = realised.outcomes.set_index("learner").reindex(learners) if realised else None
    actual = np.full(len(learners), UNKNOWN)
    if outcomes is not None:
        actual = _places(outcomes.actual, pd.Index(classes))
    # An enrolment may have been taken back since the prediction.
    kept = (place >= 0) & ((actual[place] != UNKNOWN) | (outcomes is None))
    rows, place = rows[kept], place[kept]
    probabilities = rows[[f"p_{name}" for name in classes]].to_numpy(float)
    predicted = _places(rows.predicted, pd.Index(classes))
    predictions = Predictions(
        classes, probabilities, predicted, actual[place], rows[["week"]], place
    )

    trust = pd.concat([week.trust for week in weeks], ignore_index=True)
    alerts = [alert for week in weeks for alert in week.alerts]
    doubt = Doubt.of(alerts, weeks[-1].week)
    return Subject(
        title=str(year),
        who="we",
        models=_models(weeks, realised),
        predictions=predictions,
        live=view(trust[trust.view == "live"], predictions, headcounts),
        realised=view(realised.trust, predictions, headcounts) if realised else None,
        revised=None if realised else view(figures.best_rows(trust), predictions, headcounts),
        doubt=doubt,
        as_of_week=weeks[-1].week,
        risk_class=classes[-1],
        notices=list(_notices(year, weeks, doubt, realised is not None, holdout)),
        facts=_facts(year, weeks[-1]),
        sets=_sets(year) if realised else {},
        alerts=alerts,
        risks=YearRisks.of(year.course, weeks, realised, rows, place, learners),
        idle=_idle(year, predictions),
        promises={}
        if outcomes is None
        else _promises(rows, predictions, outcomes.average.to_numpy()),
    )


def reported(weeks: Sequence[WeeklyResult], classes: Sequence[str]) -> list[WeeklyResult]:
    """The weeks that predicted someone, and did so in the year's present classes."""
    present = [f"p_{name}" for name in classes]
    return [
        week
        for week in weeks
        if len(week.predictions)
        and [x for x in week.predictions.columns if x.startswith("p_")] == present
    ]


def _models(weeks: Sequence[WeeklyResult], realised: Realised | None) -> Comparison | None:
    runs = {week.week: week.models for week in weeks if week.models}
    if not runs:
        return None
    tables = [each.model_trust for each in (*weeks, realised) if each and len(each.model_trust)]
    trust = pd.concat(tables, ignore_index=True).query("view != 'revised'")
    return Comparison(runs, shown_model_trust(trust.join(model_flags(trust, runs))))


def _rows(weeks: Sequence[WeeklyResult], classes: Sequence[str]) -> pd.DataFrame:
    columns = ["learner", "predicted", "could_be", "grade_low", "grade_high"]
    columns += [f"p_{name}" for name in classes]
    frames = {week.week: week.predictions for week in reported(weeks, classes)}
    rows = pd.concat(frames.values(), join="inner", ignore_index=True)
    rows = rows[[*columns, *rows.columns.intersection(list(RISK_COLUMNS))]]
    return rows.assign(week=np.repeat(list(frames), [len(frame) for frame in frames.values()]))


def _places(names: pd.Series, among: pd.Index) -> Ints:
    """Each name's place, or −1. Each distinct name is looked up once."""
    codes, distinct = pd.factorize(names)
    return np.append(among.get_indexer(distinct), -1)[codes]


def _idle(year: YearProfile, predictions: Predictions) -> Flags | None:
    """None where the course has no activity data at all."""
    if not year.active.any():
        return None
    weeks, known = predictions.weeks[predictions.turn], year.active.shape[1]
    active = year.active[predictions.learner, np.minimum(weeks, known) - 1]
    return np.asarray(~active | (weeks > known))


def _promises(rows: pd.DataFrame, predictions: Predictions, averages: Floats) -> dict[str, float]:
    codes, sets = pd.factorize(rows.could_be)
    holds = np.array(
        [[f"|{name}|" in f"|{each}|" for name in predictions.classes] for each in sets]
    )
    average = averages[predictions.learner]
    inside = (rows.grade_low - 1e-9 <= average) & (average <= rows.grade_high + 1e-9)
    return {
        "The classes given as possible held the true one": float(
            holds[codes, predictions.actual].mean()
        ),
        "The range given for the grade held the final average": float(inside.mean()),
    }


def _sets(year: YearProfile) -> dict[str, pd.Categorical]:
    attributes = year.attributes.rename(columns={"group": "the attribute “group”"})
    attributes["group"] = year.groups
    return {str(name): labels(column) for name, column in attributes.items()}


def _notices(
    year: YearProfile,
    weeks: Sequence[WeeklyResult],
    doubt: Doubt,
    closed: bool,
    holdout: float | None,
) -> Iterator[str]:
    if holdout is not None:
        yield (
            f"This is a holdout experiment. The model learnt from {wording.percent(1 - holdout)} "
            f"of this same year’s learners, and is scored on the other {wording.percent(holdout)}. "
            "A new year differs from the last, so expect lower figures in real use."
        )
    if year.unsupported:
        yield f"{wording.sentence(cannot_follow(year.unsupported))}."
    if not closed:
        yield (
            f"This year is still open, at week {weeks[-1].week} of {year.weeks}. Nobody’s final "
            "class is known, so every figure of trust is an estimate."
        )
    if served := sorted({week.training.model for week in weeks if week.training.outside}):
        yield (
            f"The classes were predicted by the school’s own model, {wording.listing(served)}. "
            "Grades, risks and live trust are Trustcast’s estimates, and never rest on its scores."
        )
    if not closed and doubt.of_predictions(weeks[-1].week):
        yield "An alert is firing, so the estimates are doubtful: see “Alerts” below."
    elif closed and doubt.gap_unresolved:
        yield (
            "A gap in the data was never resolved, so the final classes may themselves be wrong: "
            "see “Alerts” below."
        )
    elif past := doubt.gap_weeks:
        yield (
            f"The predictions of {wording.weeks(past)} were made from data that seemed missing or "
            "wrong. Their figures are marked as doubtful."
        )
    if len(reported(weeks, year.course.grading.classes)) < sum(
        len(w.predictions) > 0 for w in weeks
    ):
        yield "The course’s classes changed during the year. Weeks with other classes are left out."
    if (training := weeks[len(weeks) // 2].training).has_little_history:
        yield (
            "This course had little history of its own, so its predictions rest on "
            f"{training.rests_on}."
        )


def _facts(year: YearProfile, last: WeeklyResult) -> dict[str, str]:
    calendar, grading = year.course.calendar, year.course.grading
    length = wording.course_length(calendar.weeks, year.weeks)
    model = wording.sentence(last.training.model)
    if last.training.outside:
        model = f"The school’s own, “{last.training.model}”, judged by Trustcast’s estimator"
    learnt = wording.counted(last.training.learners, "past learner")
    return {
        "Course": f"From {wording.day(calendar.start)}, for {length}.",
        "Classes": f"By final average out of {grading.scale:g}: {bounds(grading)}.",
        "Model": f"{model}; its last run learnt from {learnt}, "
        f"and rests on {last.training.rests_on}.",
        "Who is counted": (
            "Each week counts the learners who were enrolled then. One who withdrew later stays "
            "in the weeks before, with the class that their marks gave."
        ),
    }


def bounds(grading: Grading) -> str:
    *upper, worst = map(wording.class_name, grading.classes)
    parts = [
        f"{name} {'from' if inclusive else 'above'} {bound:g}"
        for name, bound, inclusive in zip(upper, grading.bounds, grading.inclusive, strict=True)
    ]
    return ", ".join([*parts, f"otherwise {worst}"])
