"""The files that a replay writes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from jobs.replay.run import Replay
from service.presentation.spreadsheet import write_csv
from service.replay import models
from service.report import year_report
from trustcast.alerts.doubt import Doubt
from trustcast.results import PREDICTION_COLUMNS, TRUST_KEYS, TRUST_VALUES
from trustcast.results.risks import MISSED, RISK_COLUMNS, RISK_VALUES, standing
from trustcast.trust.indices import prediction_level

REPORT = "report.html"


def write(replay: Replay, folder: Path) -> list[str]:
    """Returns the names of the files."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {f"{table.__name__}.csv": table for table in (predictions, trust, alerts, risks)}
    if any(week.models for week in replay.weeks):
        tables |= {"models.csv": models.trust, "model_alerts.csv": models.alerts}
    if any(MISSED in week.memory for week in replay.weeks):
        tables["missed.csv"] = missed
    if replay.calls:
        tables["calls.csv"] = calls
    with ThreadPoolExecutor(1) as thread:  # Arrow writes on another core, while the report is made
        written = []
        for name, table in tables.items():
            frame = table(replay)
            frame.insert(0, "course", replay.year.name.course)
            frame.insert(1, "year", replay.year.name.year)
            written.append(thread.submit(write_csv, frame, folder / name))
        report = year_report(
            replay.year, replay.weeks, replay.realised, replay.holdout, calls=replay.calls
        )
    for each in written:
        each.result()
    (folder / REPORT).write_text(report, "utf-8")
    return [*tables, REPORT]


def predictions(replay: Replay) -> pd.DataFrame:
    probabilities = [f"p_{name}" for name in replay.year.grading.classes]
    columns = ["learner", "predicted", *probabilities, *PREDICTION_COLUMNS, "could_be"]
    columns += RISK_COLUMNS
    rows = pd.concat([week.predictions for week in replay.weeks], ignore_index=True)[columns]
    sizes = [len(week.predictions) for week in replay.weeks]
    rows.insert(0, "week", np.repeat([week.week for week in replay.weeks], sizes))
    later = {name: rows.pop(name) for name in ("could_be", *RISK_COLUMNS)}
    if replay.realised is None:
        rows = rows.assign(actual=np.nan, realised_trust=np.nan, **later)
        return rows.assign(actual_grade=np.nan, actual_result=np.nan)
    outcomes = replay.realised.outcomes.set_index("learner").reindex(rows.learner).reset_index()
    actual = outcomes.actual
    levels = replay.realised.trust.set_index(["week", "scope"]).level
    level = levels.reindex(pd.MultiIndex.from_frame(rows[["week", "predicted"]])).to_numpy()
    right = np.where(actual.isna(), np.nan, rows.predicted == actual)
    rows = rows.assign(actual=actual, realised_trust=prediction_level(right, level), **later)
    return rows.assign(actual_grade=outcomes.average.round(9), actual_result=outcomes.result)


def missed(replay: Replay) -> pd.DataFrame:
    weeks = (week for week in replay.weeks if MISSED in week.memory)
    rows = pd.concat([week.memory[MISSED].assign(week=week.week) for week in weeks])
    rows = rows[["week", "learner", *RISK_COLUMNS]].reset_index(drop=True)
    if replay.realised is None:
        return rows.assign(actual_result=np.nan)
    results = replay.realised.outcomes.set_index("learner").result
    return rows.assign(actual_result=rows.learner.map(results))


def trust(replay: Replay) -> pd.DataFrame:
    views = [week.trust for week in replay.weeks]
    views += [replay.realised.trust] if replay.realised else []
    rows = pd.concat(views, ignore_index=True)[[*TRUST_KEYS, *TRUST_VALUES]]
    changes = [alert for week in replay.weeks for alert in week.alerts]
    doubt = Doubt.of(changes, replay.weeks[-1].week)
    rows["doubt"] = list(map(doubt.of_figures, rows.view, rows.week, rows.as_of_week))
    return rows


def risks(replay: Replay) -> pd.DataFrame:
    tables = [week.risks for week in replay.weeks]
    tables += [replay.realised.risks] if replay.realised else []
    return standing(tables)[[*TRUST_KEYS, *RISK_VALUES]]


def alerts(replay: Replay) -> pd.DataFrame:
    changes = [asdict(alert) for week in replay.weeks for alert in week.alerts]
    return pd.DataFrame(changes, columns=["week", "kind", "scope", "state", "message"])


def calls(replay: Replay) -> pd.DataFrame:
    assert replay.calls
    return replay.calls.calls.drop(columns="need")
