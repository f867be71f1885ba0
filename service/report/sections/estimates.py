"""What was said of trust at the time, against what came true or has been learnt since."""

import pandas as pd

from service.presentation import charts, palette
from service.report.sections import Values
from service.report.subject import Subject


def values(subject: Subject) -> Values | None:
    later = subject.realised or (subject.revised if subject.weekly else None)
    if later is None:
        return None
    label = "Came true" if subject.realised else "As revised since"
    shown = [("overall", "All learners", palette.NEUTRAL)]
    shown += [(each.scope, each.name, each.look) for each in subject.drawn]
    scopes = [
        {
            "name": name,
            "look": look,
            "chart": subject.by_week(
                _traces(subject.live[scope], later[scope], label, look), height=250
            ),
        }
        | _agreement(subject.live[scope], later[scope])
        for scope, name, look in shown
    ]
    classes = pd.DataFrame(scopes[1:]).dropna(subset="gap")
    return {"scopes": scopes, "gap": classes.gap.mean(), "coverage": classes.coverage.mean()}


def _agreement(live: pd.DataFrame, later: pd.DataFrame) -> Values:
    error = (live.level - later.level).dropna()
    inside = later.level.between(live.level_low - 1e-9, live.level_high + 1e-9)
    return {
        "gap": error.abs().mean(),
        "lean": error.mean(),
        "coverage": inside[error.index].mean(),
        "found_gap": (live.accuracy - later.accuracy).abs().mean(),
    }


def _traces(
    live: pd.DataFrame, later: pd.DataFrame, label: str, look: palette.Look
) -> list[charts.Trace]:
    return [
        charts.band(live.index, live.level_low, live.level_high, "90% range", look),
        charts.line(live.index, live.level, "Said live", look, "dash"),
        charts.line(later.index, later.level, label, look),
    ]
