import html

import msgspec
import pandas as pd
import pytest
from typer.testing import CliRunner

import service.cli.study  # noqa: F401
from service.cli.app import app
from tests.support import study_school
from tests.support.study import WORDING
from tests.support.study_school import MARKUP, finished_study
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import study as stored
from trustcast.study import questionnaires

NAME = YearId(study_school.COURSE, "2026")
FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def context(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return study_school.opened("sqlite:///trustcast.db")


def study(*arguments):
    done = CliRunner().invoke(app, ["study", *arguments], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def report(folder):
    return (folder / "study" / "report.html").read_text("utf-8")


def test_the_report_names_a_planted_favourite_and_accounts_for_every_screen(context, tmp_path):
    finished_study(context, NAME, {"day": 40, "evening": 30}, {"bars": 1.2})
    assert len(study("report").split()) == 8
    page = report(tmp_path)
    assert "trusted some explanations more than others: “Bars” came first" in page
    assert "Wording not validated" in page and page.count('class="heat"') == 3
    answers = pd.read_csv(tmp_path / "study" / "answers.csv")
    assert f"Of {len(answers)} screens sent, {answers.left_out.count()} were left out" in page
    assert set(pd.read_csv(tmp_path / "study" / "tests.csv").group.fillna("")) == {
        "",
        "day",
        "evening",
    }
    assert "1: " in study("list") and "70 joined" in study("list")


def test_the_report_names_no_favourite_where_there_is_none(context, tmp_path):
    finished_study(context, NAME, {"day": 70})
    study("report")
    assert "no clear difference in how far" in report(tmp_path)
    assert "came first" not in report(tmp_path) and ">differs<" not in report(tmp_path)


def test_a_stricter_pace_can_leave_nothing_to_report(context, tmp_path):
    finished_study(context, NAME, {"day": 15})
    study("report", "--seconds-per-item", "10")
    assert set(pd.read_csv(tmp_path / "study" / "answers.csv").left_out) == {"too fast"}
    assert "Too few learners" in report(tmp_path)


def test_an_open_study_with_no_answers_still_gives_a_report(context, tmp_path):
    with context.store.write() as db:
        stored.start(db, NAME, ["bars", "range"], WORDING)
    study("report")
    assert (
        "Still open" in report(tmp_path) and pd.read_csv(tmp_path / "study" / "answers.csv").empty
    )


def test_markup_and_formulas_stay_text(context, tmp_path):
    items = tuple(questionnaires.LikertItem(FORMULA, MARKUP) for _ in range(3))
    wording = msgspec.structs.replace(
        WORDING, trust=msgspec.structs.replace(WORDING.trust, items=items)
    )
    finished_study(context, NAME, {FORMULA: 15, MARKUP: 15}, wording=wording)
    study("report")
    assert "<img" not in report(tmp_path) and f"<b>{html.escape(MARKUP)}</b>" in report(tmp_path)
    for table in ("answers", "items", "means", "tests", "correlations", "usability"):
        cells = set(pd.read_csv(tmp_path / "study" / f"{table}.csv").to_numpy().ravel())
        assert "'" + FORMULA in cells and FORMULA not in cells


def test_studies_in_two_courses_are_compared_as_groups(context, tmp_path):
    finished_study(context, YearId("bachelor", "2026"), {"a": 20})
    finished_study(context, YearId("master", "2026"), {"a": 20})
    with pytest.raises(InputError, match=r"(?s)number, or --course.*2: master 2026"):
        study("report")
    study("report", "--course", "master")
    assert "bachelor" not in report(tmp_path)
    study("report", "1", "2")
    groups = set(pd.read_csv(tmp_path / "study" / "means.csv").group.dropna())
    assert groups == {"bachelor 2026, study 1", "master 2026, study 2"}


def test_studies_that_are_missing_or_unlike_are_refused(context):
    with pytest.raises(InputError, match="no study yet"):
        study("report")
    finished_study(context, NAME, {})
    finished_study(
        context, NAME, {}, wording=msgspec.structs.replace(WORDING, trust=WORDING.satisfaction)
    )
    with pytest.raises(InputError, match="no such study"):
        study("report", "3")
    with pytest.raises(InputError, match="cannot be compared"):
        study("report", "1", "2")


def test_questionnaires_are_copied_for_editing_and_never_over_a_translation(tmp_path):
    study("questionnaires", str(tmp_path / "sets" / "fr"))
    assert questionnaires.load(tmp_path / "sets" / "fr") == WORDING
    with pytest.raises(InputError, match="exists already"):
        study("questionnaires", str(tmp_path / "sets" / "fr"))
