"""The few lines that a replay prints."""

import math
from collections.abc import Iterator

import pandas as pd

from jobs.replay.run import Replay
from service.presentation.wording import class_name, counted, percent, sentence
from service.replay import models, risks
from service.report.calls import YearCalls
from trustcast.alerts import firing
from trustcast.course.scheme import cannot_follow
from trustcast.models.interface import MIN_LEARNERS
from trustcast.state.unused import unused

_SHOWN_WEEKS = 5


def lines(replay: Replay) -> Iterator[str]:
    weeks, last = replay.weeks, replay.weeks[-1]
    most = max(len(week.predictions) for week in weeks)
    yield (
        f"{replay.year}: {counted(len(weeks), 'week')}, up to {counted(most, 'learner')}, "
        f"{last.training.model} model"
    )
    if replay.holdout is not None:
        yield f"Holdout: {percent(replay.holdout)} of the year's learners, learnt from the others."
    what = "Its live trust rests" if last.training.outside else "Its predictions rest"
    yield f"{what} on {weeks[len(weeks) // 2].training.rests_on}."
    if fallen := sum(week.training.model != replay.year.options.model for week in weeks):
        yield (
            f"The {replay.year.options.model} model needs {MIN_LEARNERS} past learners, so the "
            f"projection was served in {counted(fallen, 'week')}."
        )
    yield from dict.fromkeys(str(year) for week in weeks for year in week.training.excluded)
    yield from (f"{fault}." for fault in unused(replay.year))
    if unsupported := replay.year.plans.as_of(math.inf).scheme.unsupported:
        yield f"{sentence(cannot_follow(unsupported))}."
    if replay.realised is None:
        yield "The year is still open, so these are live estimates."
    shown = [week.week for week in weeks[:: -(len(weeks) // _SHOWN_WEEKS + 1)][::-1]]
    yield from risks.lines(replay, shown)
    yield "Classes, by the final average:"
    yield from _table(replay, shown)
    if any(week.models for week in weeks):
        yield from models.lines(replay)
    yield from _calls(replay)
    changes = [alert for week in weeks for alert in week.alerts]
    fired = counted(sum(alert.state == "firing" for alert in changes), "alert")
    if changes:
        yield f"{fired} fired; {len(firing(changes))} still firing."
    elif any(run.alerts for week in weeks for run in week.models.values()):
        yield "No alert fired on the predictions that people are shown."
    else:
        yield "No alert fired."


def _table(replay: Replay, weeks: list[int]) -> Iterator[str]:
    live = (week.trust[week.trust["view"] == "live"] for week in replay.weeks)
    trust = replay.realised.trust if replay.realised else pd.concat(live)
    rows, worst = trust.set_index(["week", "scope"]), replay.year.grading.classes[-1]
    columns = {
        "accuracy": rows["accuracy"][:, "overall"],
        f"{class_name(worst)} found": rows["accuracy"][:, worst],
        "flags right": rows["precision"][:, worst],
        "global trust": rows["level"][:, "global"],
    }
    return risks.table({name: shares.map(percent) for name, shares in columns.items()}, weeks)


def _calls(replay: Replay) -> Iterator[str]:
    if replay.calls is None:
        return
    ours, rule = replay.calls.calls, replay.calls.by_rule
    line = f"{counted(len(ours), 'call')}, at up to {replay.calls.capacity:,} a week"
    if replay.realised and len(ours):
        needed = YearCalls.of(replay.calls, pd.Index([]), replay.realised).needed
        line += f": {percent(needed(ours).mean())} went to learners who did not pass"
        if rule is not None and len(rule):
            line += f", against {percent(needed(rule).mean())} by the rule “idle for 7 days”"
    yield f"{line}."
