import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import service.cli.importing
import service.cli.replay  # noqa: F401
from jobs.weekly import scheduler, summary
from service.cli.app import app
from service.context import Context
from service.presentation.wording import percent
from tests.support.events import batch_of
from tests.support.replaying import NOW, simulated
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import overview, tables
from trustcast.store.privacy import tombstones
from trustcast.store.runs import results

NAME = YearId("physics", "2026")
IN_WEEK_4 = "2026-06-10T00:00:00Z"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())


def file_of(events):
    with open("events.jsonl", "w") as file:  # noqa: PTH123
        file.writelines(json.dumps(each) + "\n" for each in events)
    return "events.jsonl"


def stored(events):
    context = Context.open(create=True)
    with context.writer.transaction() as transaction:
        transaction.append(batch_of(events))
    return context


def run(*arguments, code=0):
    done = CliRunner().invoke(app, ["replay", *arguments], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def test_a_replay_of_files_loads_neither_the_stores_libraries_nor_scikit_learn():
    code = (
        "import atexit, sys; from service.cli import main; "
        "atexit.register(lambda: print({'sqlalchemy', 'sklearn'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", code, "replay", file_of(simulated())]
    assert subprocess.check_output(command, text=True).endswith("in replay\nset()\n")


def test_a_replay_can_begin_to_read_before_pandas_is_loaded():
    code = "import sys, service.cli.replay, service.replay.reading; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_it_writes_the_five_files_and_touches_no_store(tmp_path):
    done = run(file_of(simulated()), "--out", "out")
    assert "physics 2026: 14 weeks" in done.stdout
    assert "14/14" in done.stderr
    assert "do not say when" not in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.jsonl", "out"]
    assert "sim-physics" not in (tmp_path / "out/report.html").read_text("utf-8")
    rows, trust = (pd.read_csv(f"out/{name}.csv") for name in ("predictions", "trust"))
    assert ",".join(rows) == (
        "course,year,week,learner,predicted,p_success,p_medium_risk,p_high_risk,"
        "grade,grade_low,grade_high,trust,actual,realised_trust,could_be"
        ",risk_not_pass,risk_leave,actual_grade,actual_result"
    )
    assert trust.view.value_counts().to_dict() == {"revised": 5 * 91, "live": 70, "realised": 70}
    wrong = rows.query("week == 3 and predicted == 'success' and actual != 'success'")
    level = trust.query("week == 3 and scope == 'success' and view == 'realised'").level
    assert set(wrong.realised_trust) == set(level)
    assert set(rows.query("predicted == actual").realised_trust) == {1}
    assert ",".join(pd.read_csv("out/alerts.csv")) == "course,year,week,kind,scope,state,message"


def test_it_prints_how_many_who_did_not_pass_were_found_and_what_the_data_lack():
    events = [each for each in simulated() if each["type"] != "withdrawal"]
    printed = run(file_of(events), "--out", "out").stdout
    title, _, *rows = printed[printed.index("Not passing") :].splitlines()
    assert title == "Not passing, by the official result:"
    last = pd.read_csv("out/predictions.csv").query("week == 14 and actual_result != 'pass'")
    found = percent((last.risk_not_pass >= 0.5).mean())
    assert next(x for x in map(str.split, rows) if x[0] == "14")[-3:-1] == [str(len(last)), found]
    for text in (printed, Path("out/report.html").read_text("utf-8")):
        assert "An exam, or some other part of the result, is not in the data." in text
        assert "learners withdrew, but the data do not say when" in text


def test_trust_csv_ends_with_the_doubt_that_the_alerts_put_on_each_row():
    run(file_of(simulated(fault="wrong_scale")), "--out", "out")
    trust, alerts = (pd.read_csv(f"out/{name}.csv") for name in ("trust", "alerts"))
    assert list(trust)[-2:] == ["level_high", "doubt"]
    first = alerts.query("kind == 'data_gap' and state == 'firing'").week.min()
    assert set(trust.query("week == @first or as_of_week == @first").doubt) == {"data_gap"}
    assert first > 1 and trust[trust.as_of_week < alerts.week.min()].doubt.isna().all()


def test_an_open_year_in_the_store_is_replayed_up_to_now(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", IN_WEEK_4)
    stored(simulated())
    printed = run("--model", "forest").stdout
    assert "forest model\nIts predictions rest on this course's own past.\nThe year is" in printed
    rows = pd.read_csv("replay/predictions.csv")
    assert rows.week.max() == 3
    assert rows[["actual", "realised_trust"]].isna().all(axis=None)


def test_a_scheme_that_cannot_be_followed_is_named(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", IN_WEEK_4)
    root = {"type": "category", "id": "root", "category": "course", "aggregation": "geometric"}
    events = [*simulated(), root | NAME._asdict() | {"time": "2026-01-01T00:00:00Z"}]
    named = "the course total is aggregated by “geometric”, and is taken as a weighted mean"
    assert named in run(file_of(events)).stdout
    assert named in Path("replay/report.html").read_text("utf-8")


def test_a_refused_row_stops_it_unless_it_is_skipped(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", IN_WEEK_4)
    events = simulated()
    events.insert(2, events[-1] | {"id": "bad", "time": "soon"})
    with pytest.raises(InputError, match=r"events\.jsonl, \w+ 3: .*time.*--skip-refused"):
        run(file_of(events))
    assert "Skipped 1 row: " in run("events.jsonl", "--skip-refused").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--course: history and physics"),
        (["--course", "art"], "no course 'art'; there is history and physics"),
        (["--course", "physics", "--year", "1999"], "there is 2025 and 2026"),
        (["--course", "physics", "--holdout", "20"], "between 0 and 1"),
    ],
)
def test_a_wrong_choice_is_told_what_there_is(arguments, message):
    with pytest.raises(InputError, match=message):
        run(file_of(simulated(courses=2)), *arguments)


def test_a_holdout_is_labelled_as_one():
    assert "Holdout: 20%" in run(file_of(simulated(past_years=0)), "--holdout", "0.2").stdout


def test_each_course_gets_a_folder_and_a_failure_stops_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", IN_WEEK_4)
    events = [e | {"course": e["course"].replace("history", "../x")} for e in simulated(courses=2)]
    done = run(file_of([*events, events[0] | {"course": "art", "id": "a"}]), "--all", code=1)
    assert "Error: art 2025" in done.stderr
    assert sorted(p.name for p in (tmp_path / "replay").iterdir()) == [
        "..%2Fx+2026",
        "physics+2026",
        "program_alerts.csv",
        "programs.csv",
    ]


def test_saving_replaces_an_earlier_replay_and_sends_nothing_and_revives_nobody():
    context, erased = Context.open(create=True), "sim-physics-2026-0001"
    with context.store.write() as db:
        tombstones.remember(db, erased)
    for _ in range(2):
        run(file_of(simulated(fault="wrong_scale", fault_week=5)), "--save")
    summary.refresh(context.store, context.settings.options)
    assert scheduler.run_due(context.store, context.settings.options, NOW) == []
    with context.store.read() as db:
        weeks, realised = results.weeks(db, NAME), results.realised(db, NAME)
        assert overview.years(db)[NAME].phase == "history"
        assert db.scalar(sa.select(sa.func.count()).select_from(tables.outbox)) == 0
    assert [week.week for week in weeks] == list(range(1, 15))
    assert any(week.alerts for week in weeks)
    assert erased not in {
        *pd.concat(w.predictions.learner for w in weeks),
        *realised.outcomes.learner,
    }


def test_saving_never_touches_a_year_that_the_service_has_published(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", IN_WEEK_4)
    context = stored(simulated())
    scheduler.run_due(
        context.store, context.settings.options, pd.Timestamp(IN_WEEK_4).to_pydatetime()
    )
    with pytest.raises(InputError, match="the service has published"):
        run("--save", "--model", "forest")
    with context.store.read() as db:
        assert [week.training.model for week in results.weeks(db, NAME)] == ["projection"] * 3


def imported(*arguments):
    """Returns the weeks that the store then holds."""
    assert CliRunner().invoke(app, ["import", *arguments], catch_exceptions=False).exit_code == 0
    with Context.open().store.read() as db:
        return [week.week for week in results.weeks(db, NAME)]


@pytest.mark.parametrize(
    "change", [None, {"weeks": 10}, {"classes": {"pass": 10, "fail": 0}}, {"pass_mark": 11}]
)
def test_a_saved_replay_lasts_until_an_undo_or_another_definition_of_its_year(change):
    events = [each for each in simulated() if each["year"] == NAME.year]
    course = next(each for each in events if each["type"] == "course")
    run(file_of(events), "--save")
    assert imported(file_of(events)) == list(range(1, 15))
    assert imported(file_of([course | {"total_weight": 50}])) == list(range(1, 15))

    assert imported(*([file_of([course | change])] if change else ["--undo", "1"])) == []
    with Context.open().store.read() as db:
        assert results.realised(db, NAME) is None


def test_the_table_that_it_wrote_can_be_served_as_an_outside_model(tmp_path):
    events = file_of(simulated())
    run(events, "--out", "first")
    assert "mine model" in run(events, "first/predictions.csv", "--model", "mine").stdout
    first, again = (
        pd.read_csv(tmp_path / each / "predictions.csv") for each in ("first", "replay")
    )
    pd.testing.assert_frame_equal(again.filter(regex="^p_"), first.filter(regex="^p_"))
    assert set(pd.read_csv(tmp_path / "replay/models.csv").model) == {"mine", "projection"}
    assert "'forest'?" in run(events, "--model", "forrest", code=2).output


def test_calls_are_written_and_scored_when_they_are_asked_for():
    source = file_of(simulated(weeks=4))
    run(source, "--calls", "0", code=2)
    assert "went to learners who did not pass" in run(source, "--calls", "3").stdout
    assert pd.read_csv("replay/calls.csv")["rank"].max() == 3
