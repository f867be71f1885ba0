"""`trustcast audit` beside NannyML's label-free estimate (CBPE), on simulated predictions.

Each side is a whole process: it reads the same CSV file, and prints each week's estimated accuracy
and recall as CSV. NannyML reads it with Arrow, as we do, and is asked for those two figures alone.
It also needs a labelled file to fit on, and gets a small one.
"""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.measuring import TRUSTCAST, Row, peer_python, run
from service.presentation.spreadsheet import write_csv

CLASSES = ("success", "medium_risk", "high_risk")
ROWS, WEEKS, RUNS = 1_000_000, 40, 3
NANNYML = """
import sys
import nannyml, pandas
reference, analysis = (pandas.read_csv(name, engine="pyarrow") for name in sys.argv[1:3])
estimator = nannyml.CBPE(
    y_pred_proba={name[2:]: name for name in analysis if name.startswith("p_")},
    y_pred="predicted", y_true="actual", metrics=["accuracy", "recall"],
    problem_type="classification_multiclass", chunk_size=int(sys.argv[3]),
)
found = estimator.fit(reference).estimate(analysis).filter(period="analysis")
found.to_df(multilevel=False).to_csv(sys.stdout)
"""


def simulated(rows: int, seed: int) -> pd.DataFrame:
    """Calibrated predictions, in weeks of equal size."""
    random, names = np.random.default_rng(seed), np.array(CLASSES)
    probabilities = random.dirichlet([1, 0.6, 0.6], rows)
    actual = (random.random((rows, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return pd.DataFrame(
        {
            "week": 1 + np.arange(rows) * WEEKS // rows,
            "predicted": names[probabilities.argmax(axis=1)],
        }
        | {f"p_{name}": column for name, column in zip(CLASSES, probabilities.T, strict=True)}
        | {"actual": names[actual]}
    )


def measure() -> Iterator[Row]:
    python, size = peer_python("nannyml", "nannyml", "statsmodels", "pandas<3"), ROWS // WEEKS
    with tempfile.TemporaryDirectory() as folder:
        reference, analysis = Path(folder, "reference.csv"), Path(folder, "predictions.csv")
        write_csv(simulated(size, seed=1), reference)
        write_csv(simulated(ROWS, seed=0).drop(columns="actual"), analysis)
        rounds = [
            (
                run(TRUSTCAST, "audit", analysis, "--format", "csv"),
                run(
                    python, "-c", NANNYML, reference, analysis, size, NML_DISABLE_USAGE_LOGGING="1"
                ),
            )
            for _ in range(RUNS)
        ]
    said, estimated = (pd.read_csv(io.StringIO(cost.printed)) for cost in rounds[0])
    assert np.allclose(said.accuracy[said.scope == "overall"], estimated.accuracy_value, atol=0.01)
    ours, theirs = (median(cost.seconds for cost in side) for side in zip(*rounds, strict=True))
    work, beside = "`audit` of a million predictions", f"NannyML: {theirs:.1f} s"
    yield Row(work, f"{ours:.1f} s", beside, f"{theirs / ours:.1f}×", "10×")
