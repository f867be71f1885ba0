"""`import`, `quarantine`, `init` and `rollover`, as a user runs them."""

import re
import tomllib
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

import service.cli.course_file
import service.cli.importing
import service.cli.quarantine  # noqa: F401
from service.cli.app import app
from tests.support import platforms
from tests.support.events import click, clicks_in, plan, stored_year
from tests.support.platforms import COURSE_ID, TEACHER, logged, moodle_gradebook, moodle_log
from tests.support.reading import course_file, jsonl, read, received, write
from trustcast.errors import InputError
from trustcast.store.database import Store
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase

START = date(2025, 9, 8)
CLASS = [(f"Learner L{n}", n) for n in range(10, 16)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-10-01")
    return tmp_path


@pytest.fixture
def store(store, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", store.url)
    return store


def run(*arguments, code=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return re.sub(" +", " ", done.stdout)


def written(path):
    return tomllib.loads(path.read_text("utf-8"))


def last_year(folder, people=CLASS):
    def at(day):
        return f"{START + timedelta(day):%d/%m/%y}, 10:00"

    rows = [logged(at(-20), people[0]), logged(at(-30), TEACHER)]
    rows += [logged(at(day), who) for day in range(1, 70, 7) for who in people]
    rows += [
        logged(at(18 + n % 2), who, "submitted", "Assignment: Essay")
        for n, who in enumerate(people)
    ]
    write(folder / "2025/log.csv", moodle_log(rows))
    book = moodle_gradebook("2026-01-10", [(name, f"S{n}", 17, "-") for name, n in people])
    write(folder / "2025/grades.csv", book)


def test_an_import_accounts_for_every_event_and_fails_if_any_is_refused(folder, store):
    twice = click(1)
    events = jsonl(folder / "e.jsonl", [*plan(), twice, twice, click(1, learner=None)])
    counts = " 8 read\n 6 {}\n 1 repeated\n 0 ignored\n 1 refused\n 1 `learner` is missing (first: "
    assert counts.format("to store") in run("import", "--dry-run", events, code=1)
    assert run("quarantine") == "The quarantine is empty.\n"
    assert counts.format("stored") in run("import", events, code=1)
    assert clicks_in(store) == 1
    assert "e.jsonl, line 8: `learner` is missing" in run("quarantine")


def test_an_export_that_still_lists_an_erased_learner_is_no_failure(folder, store):
    events = jsonl(folder / "e.jsonl", [*plan(), click(1)])
    run("import", events)
    erase(EventWriter(store), ["ada"])
    said = run("import", events)
    assert " 2 its learner was erased" in said and "quarantine" not in said
    faulty = jsonl(folder / "faulty.jsonl", [click(1, learner=None)])
    assert "`trustcast quarantine` lists" in run("import", events, faulty, code=1)


def test_an_import_is_undone_by_its_number_or_as_the_last(folder):
    for events in (plan(), [click(1)], [click(2, count=5)]):
        run("import", jsonl(folder / "e.jsonl", events))
    store = Store("sqlite:///trustcast.db")
    assert "Import 2 is undone: 1 event" in run("import", "--undo", 2)
    assert clicks_in(store) == 5
    run("import", "--undo")
    assert clicks_in(store) == 0
    with pytest.raises(InputError, match="takes the number of one import"):
        run("import", "--undo", "e.jsonl")


def test_refused_statements_count_once_their_course_is_mapped(folder, store):
    sent = [platforms.statement("ada") | {"id": None}] * 2 + [
        platforms.statement("x", course="urn:x")
    ]
    statements = jsonl(folder / "statements.jsonl", sent)
    for _ in range(2):
        run("import", course_file(folder), statements, code=1)
    assert " 6 refused" in run("quarantine", "retry", code=1)
    write(folder / "trustcast.toml", f'[reading.courses]\n"{COURSE_ID}" = "physics"')
    assert " 2 refused" in run("quarantine", "retry", code=1)
    assert " 0 stored" in run("import", statements, code=1)
    assert (stored_year(store).final().learners.tolist(), clicks_in(store)) == (["ada"], 2)


def test_a_stream_s_refused_clicks_are_kept_whole_enough_to_retry(folder):
    sent = [platforms.statement("ada"), platforms.envelope(platforms.caliper_event("bob"))]
    writer = EventWriter(Store("sqlite:///trustcast.db"))
    for message in sent:
        writer.append(received(message).batches[0])
    write(folder / "trustcast.toml", f'[reading.courses]\n"{COURSE_ID}" = "physics"')
    assert " 4 stored" in run("quarantine", "retry")  # two clicks, and the enrolments they imply
    assert run("quarantine") == "The quarantine is empty.\n"


def test_a_refused_event_can_be_mended_by_hand_and_dropped(folder):
    run("import", jsonl(folder / "e.jsonl", [*plan(), click(1, count="x\x1b[2J"), 7]), code=1)
    assert "\x1b" not in run("quarantine", "list")
    mended = re.sub('"x.*?"', "3", run("quarantine", "export", "--reason", "COUNT"))
    run("import", write(folder / "mended.jsonl", mended))
    assert clicks_in(Store("sqlite:///trustcast.db")) == 3
    with pytest.raises(InputError, match="Say which"):
        run("quarantine", "drop")
    assert run("quarantine", "drop", "--reason", "count") == "Dropped 1.\n"
    assert run("quarantine", "drop", "--all") == "Dropped 1.\n"


def test_init_infers_what_moodle_s_exports_show_and_its_file_can_be_read_at_once(folder):
    last_year(folder)
    said = run("init", "2025")
    assert written(folder / "physics-2025.toml") == {
        "course": "physics", "year": "2025", "start": START, "weeks": 10, "timezone": "UTC",
        "scale": 20, "exports": ["2025"], "date_order": "day-first", "marking_days": 14,
        "learner_id": "id_number",
        "assessments": [
            {"name": "Assignment: Essay", "weight": 20, "out_of": 20, "due": date(2025, 9, 27)},
            {"name": "Quiz: Final", "weight": 20},
        ],
    }  # fmt: skip
    assert "FILL IN due of 1 assessment" in said
    assert "CHECK out_of: guessed from the highest mark" in said
    assert len(read(folder / "physics-2025.toml").marks) == len(CLASS)
    with pytest.raises(InputError, match="is there already"):
        run("init", "2025")


def test_init_points_out_namesakes(folder):
    last_year(folder, [*CLASS, (CLASS[0][0], 99)])
    assert "FILL IN moodle_ids: Learner L10 is 10 or 99" in run("init", "2025")


def test_init_leaves_out_what_a_gradebook_cannot_show(folder):
    title = 'Lab "1" \\ [x]'
    rows = [
        ["Student", "ID", "Section", f"{title} (5)"],
        ["Points Possible", "", "", 8],
        ["A", 1, "", "B+"],
    ]
    said = run("init", write(folder / "g.csv", platforms.as_csv(rows)), "--out", "c.toml")
    assert all(f"FILL IN {name}" in said for name in ("start", "weeks", "due", "letters"))
    assert written(folder / "c.toml")["assessments"] == [
        {"name": title, "id": "5", "weight": 8, "out_of": 8}
    ]
    with pytest.raises(InputError, match="`start` is left to fill in; `weeks` is left"):
        run("import", "c.toml")


def test_init_finds_a_stream_s_course_staff_and_assessments(folder):
    graded = platforms.scored("ada", 8, context={"instructor": platforms.agent("tess")})
    statements = jsonl(folder / "s.jsonl", [graded, platforms.statement("bob", course="urn:art")])
    with pytest.raises(InputError, match=r"--platform-id:\n.*\n  urn:art"):
        run("init", statements)
    assert "FILL IN total_weight" in run(
        "init", statements, "--platform-id", COURSE_ID, "--weeks", 9
    )
    said = written(folder / "physics-2026.toml")
    assert (said["platform_ids"], said["not_learners"]) == ([COURSE_ID], ["tess"])
    assert read(folder / "physics-2026.toml").marks == [("ada", graded["object"]["id"], 8, 20)]


def test_init_guesses_the_columns_of_a_school_s_own_table(folder):
    table = write(folder / "t.csv", "Student ID,Date,Test,Mark,Max\n7,2026-03-03,T1,4,5\n")
    assert "CHECK tables" in run("init", table, "--out", "c.toml")
    assert read(folder / "c.toml").marks == [("7", "T1", 4, 5)]


def test_rollover_moves_every_date_and_keeps_the_rest(folder):
    more = 'exports = ["2026/*.csv"]\nbreaks = [[2026-10-26, 2026-11-01]]\n'
    more += 'classes = { "a b" = 10, f = 0 }'
    before = written(course_file(folder, more))
    run("rollover", "physics.toml", "--start", "2027-09-13")
    essay, final = before["assessments"]
    assert written(folder / "physics-2027.toml") == before | {
        "year": "2027",
        "start": date(2027, 9, 13),
        "exports": ["2027/*.csv"],
        "breaks": [[date(2027, 11, 1), date(2027, 11, 7)]],
        "assessments": [essay | {"due": date(2027, 9, 26)}, final | {"due": date(2027, 11, 14)}],
    }


def test_rollover_takes_no_second_course_file_for_an_export(folder):
    with pytest.raises(InputError, match=r"takes one course file.*art\.toml"):
        run("rollover", course_file(folder), course_file(folder, name="art.toml"))


def test_an_export_of_strangers_is_imported_only_with_new_learners(folder):
    def export(first):
        rows = [(f"Learner L{n}", n, 10, "-") for n in range(first, first + 10)]
        return course_file(folder), write(folder / "g.csv", moodle_gradebook("2026-09-30", rows))

    run("import", *export(10))
    with pytest.raises(InputError, match="looks like another course's"):
        run("import", *export(50))
    assert " 20 stored" in run("import", "--new-learners", *export(50))
