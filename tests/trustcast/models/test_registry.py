"""Each test changes a copy of the package, laid out as in an installed wheel."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trustcast
from trustcast.models.code_version import code_version

ROOT = Path(trustcast.__file__).parents[1]
NEW_MODEL = """
import numpy as np
from trustcast.models.interface import fitted_weekly

class Coin:
    def probabilities(self, features):
        return np.tile([0.5, 0, 0.5], (len(features), 1))

    def grade(self, features):
        return np.full(len(features), 0.5)

predict = fitted_weekly(lambda examples, grading: Coin())
"""
SERVE_IT = """
import sys
from trustcast.course.options import CourseOptions

CourseOptions(model="fair-coin")
assert not {"numpy", "pandas", "sklearn"} & set(sys.modules)

from tests.support.replaying import latest, simulated, years_of
from trustcast.step import step
from trustcast.training.history import History

years = years_of(simulated(), model="fair-coin")
week = step(years[latest(simulated())], 6, History(years), [])
served = set(week.predictions.p_success.mode())  # the long absent are left to the estimator
print(week.training.model, served, week.predictions.trust.std() > 0.1)
"""


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(ROOT / "trustcast", tmp_path / "trustcast")


def test_one_new_file_is_a_model_that_the_settings_accept_and_the_estimator_judges(package):
    (package / "models/predictors/fair_coin.py").write_text(NEW_MODEL)
    program = f"import sys; sys.path.insert(1, {str(ROOT)!r})\n{SERVE_IT}"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=package.parent, capture_output=True, text=True
    )
    assert done.stdout == "fair-coin {0.5} True\n", done.stderr


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("models/network.py", {"fit", "forest"}),
        ("features/work.py", {"fit", "forest"}),
        ("state/snapshot.py", {"fit", "forest"}),
        ("training/dataset.py", {"fit"}),
        ("models/predictors/forest.py", {"forest"}),
        ("models/predictors/two_step.py", set()),
        ("store/database.py", set()),
    ],
)
def test_a_version_changes_with_the_code_that_it_rests_on_and_no_other(package, file, changed):
    modules = {
        "fit": "trustcast.training.trained_model",
        "forest": "trustcast.models.predictors.forest",
    }
    with (package / file).open("a") as source:
        source.write("CONSTANT = 2\n")
    differs = {k for k, m in modules.items() if code_version(m, package.parent) != code_version(m)}
    assert differs == changed
