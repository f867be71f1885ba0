"""How good the two risks are on a closed year, each course with a starter that has not seen it."""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from consumers.files import sources
from jobs.replay.run import Replay, replay
from service.replay import files
from trustcast.course.options import CourseOptions
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.state.in_memory import InMemoryYears

LAST_WEEKS = {"not_pass": 35, "leave": 30}


def figures(done: Replay) -> dict[str, float]:
    assert done.realised
    rows = files.predictions(done).merge(done.realised.outcomes[["learner", "not_pass", "left"]])
    rows["leave"] = rows.left < 7 * (rows.week + LEAVE_WEEKS)
    table, found = files.risks(done).set_index(["scope", "view", "week"]).sort_index(), {}
    for risk, last in LAST_WEEKS.items():
        own, eighth = rows[rows.week <= last], rows[rows.week == 8]
        live, real = (table.xs((risk, view)).loc[:last] for view in ("live", "realised"))
        errors = (own[f"risk_{risk}"] - own[risk]) ** 2
        found |= {
            f"{risk}: Brier score": errors.groupby(own.week).mean().mean(),
            f"{risk}: AUC in week 8": roc_auc_score(eighth[risk], eighth[f"risk_{risk}"]),
            f"{risk}: live recall's error": (live.accuracy - real.accuracy).abs().mean(),
            f"{risk}: coverage": real.n.between(live.n_low, live.n_high).mean(),
            f"{risk}: width": (live.n_high - live.n_low).sum() / real.n.sum(),
        }
    fired = [a for week in done.weeks for a in week.alerts if a.state == "firing"]
    return found | {"alerts on leavers": sum(alert.kind == "leavers" for alert in fired)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("starters", type=Path, help="from `python -m jobs.starter --each`")
    parser.add_argument("year")
    asked = parser.parse_args()
    years = InMemoryYears(
        sources.read([asked.source], need_ids=False),
        lambda course: CourseOptions(starter=asked.starters / f"{course}.json"),
    )
    for title, with_past in (("With the course's own past", True), ("With no history", False)):
        found = {}
        for name in (each for each in years if each.year == asked.year):
            own = [each for each in years if each.course == name.course] if with_past else [name]
            found[name.course] = figures(replay({each: years[each] for each in own}, name))
        table = pd.DataFrame(found)
        print(title, table.assign(mean=table.mean(axis=1)).round(4), sep="\n", flush=True)


if __name__ == "__main__":
    main()
