"""What a replay writes and prints about a school's own models."""

from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from jobs.replay.run import Replay
from service.presentation.wording import counted, percent
from trustcast.outside.ranking import ranking


def trust(replay: Replay) -> pd.DataFrame:
    tables = [week.model_trust for week in replay.weeks]
    tables += [replay.realised.model_trust] if replay.realised else []
    return pd.concat([table for table in tables if len(table)], ignore_index=True)


def alerts(replay: Replay) -> pd.DataFrame:
    changes = [
        asdict(alert) | {"model": model}
        for week in replay.weeks
        for model, run in week.models.items()
        for alert in run.alerts
    ]
    return pd.DataFrame(changes, columns=["model", "week", "kind", "scope", "state", "message"])


def lines(replay: Replay) -> Iterator[str]:
    for alert in alerts(replay).query("state == 'firing'").itertuples():
        yield f"Week {alert.week}: {alert.message!s}"
    if ranked := ranking({week.week: week.models for week in replay.weeks}, trust(replay)):
        each = ", ".join(f"{row.model} {percent(row.accuracy)}" for row in ranked)
        yield f"Realised accuracy, over {counted(ranked[0].weeks, 'week')}: {each}."
    two_class = {
        name for week in replay.weeks for name, run in week.models.items() if run.truth != "classes"
    }
    rows = trust(replay).query("view == 'realised' and scope == 'overall'")
    for name, accuracy in rows[rows.model.isin(two_class)].groupby("model").accuracy.mean().items():
        yield f"Realised accuracy of {name} on passing or not: {percent(accuracy)}."
