"""What Trustcast and NannyML's label-free estimate (CBPE) make of the same bad join, on OULAD.

    python -m benchmarks.outside oulad.zip DDD

The paper's forest stands in for a school's own model. NannyML is fitted on its labelled
predictions for the year before. After week 12 each prediction goes to the next learner.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import TRUSTCAST, peer_python, run

YEAR, YEAR_BEFORE, LAST_SOUND_WEEK = "2014J", "2014B", 12
NANNYML = """
import sys
import nannyml, pandas
reference, analysis = map(pandas.read_csv, sys.argv[1:3])
for year, table in ((2000, reference), (2002, analysis)):
    table["time"] = pandas.Timestamp(year, 1, 5) + pandas.to_timedelta(7 * table.week, "D")
estimator = nannyml.CBPE(
    y_pred_proba={name[2:]: name for name in analysis if name.startswith("p_")},
    y_pred="predicted", y_true="actual", metrics=["accuracy"],
    problem_type="classification_multiclass", timestamp_column_name="time", chunk_period="W",
)
found = estimator.fit(reference).estimate(analysis).filter(period="analysis")
found.to_df(multilevel=False).assign(week=sorted(set(analysis.week))).to_csv(sys.stdout)
"""


def bad_join(predictions: pd.DataFrame) -> pd.DataFrame:
    moved = predictions.groupby("week").learner.transform(lambda ids: np.roll(ids, 1))
    return predictions.assign(
        learner=moved.mask(predictions.week <= LAST_SOUND_WEEK, predictions.learner)
    )


def measure(data: Path, course: str, folder: Path) -> pd.DataFrame:
    def replay(year: str, model: str, *more: Path) -> Path:
        out = folder / f"{year}-{model}"
        options = ("--course", course, "--year", year, "--model", model, "--out", out)
        run(TRUSTCAST, "replay", data, *more, *options)
        return out

    reference = replay(YEAR_BEFORE, "forest") / "predictions.csv"
    sound = pd.read_csv(replay(YEAR, "forest") / "predictions.csv")
    sent = folder / "theirs.csv"
    bad_join(sound.filter(regex="^(course|year|week|learner|predicted|p_.*)$")).to_csv(
        sent, index=False
    )

    served = replay(YEAR, "theirs", sent)
    trust = pd.read_csv(served / "trust.csv").query("scope == 'overall' and view != 'revised'")
    accuracy = trust.pivot(index="week", columns="view", values="accuracy")
    alerts = pd.read_csv(served / "model_alerts.csv").query("kind == 'trust_drop'")
    state = alerts.set_index("week").state.reindex(accuracy.index).ffill()

    python = peer_python("nannyml", "nannyml", "statsmodels", "pandas<3")
    printed = run(python, "-c", NANNYML, reference, sent, NML_DISABLE_USAGE_LOGGING="1").printed
    theirs = pd.read_csv(io.StringIO(printed), index_col="week")
    columns = {
        "without the fault": (sound.predicted == sound.actual).groupby(sound.week).mean(),
        "realised": accuracy.realised,
        "Trustcast": accuracy.live,
        "Trustcast alert": state == "firing",
        "NannyML": theirs.accuracy_value,
        "NannyML alert": theirs.accuracy_alert,
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("course")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = measure(given.data.resolve(), given.course, Path(scratch))
    print(table.round(3).to_string())
    errors = table[["Trustcast", "NannyML"]].sub(table.realised, axis=0).abs()
    periods = np.where(table.index > LAST_SOUND_WEEK, "after the join", "before it")
    print("\nMean error\n", errors.groupby(periods).mean().round(3).to_string())
