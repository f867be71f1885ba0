"""The access log as an administrator reads it, on its page and with its command."""

import csv
import io
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from service import tasks
from service.cli import access_log, importing, learner, quarantine  # noqa: F401
from service.cli.app import app
from tests.support import events, page_school, visiting
from tests.support.access_log import Audit, entries
from tests.support.reading import jsonl
from trustcast import clock
from trustcast.errors import StoreUnavailableError
from trustcast.store.access_log import inbox
from trustcast.store.auth import tokens


@pytest.fixture
def school(tmp_path_factory, monkeypatch):
    school = page_school.opened(tmp_path_factory, keep_access_log_days=30)
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", school.context.store.url)
    return school


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def with_token(school, name, scope):
    client = visiting.Visitor(school.app)
    with school.context.store.write() as db:
        client.headers["authorization"] = f"Bearer {tokens.make(db, name, [scope])}"
    return client


def test_a_search_records_whom_it_found_and_not_what_was_typed(school):
    found, other = school.learners("group-2")[:2]
    school.visit("teacher").get(school.link("learners", search=found.email))
    (row,) = rows(run("access-log", "--learner", found.learner, "--format", "csv"))
    assert (row["user"], row["action"], row["year"]) == (
        "teacher@staff.example",
        "view",
        school.name.year,
    )
    assert not rows(run("access-log", "--learner", other.learner, "--format", "csv"))
    everything = run("access-log")
    assert found.email not in everything and "command line" in everything
    by_teacher = rows(run("access-log", "--user", "Teacher@staff.example", "--format", "csv"))
    assert [each["action"] for each in by_teacher] == ["sign-in", "view"]


def test_a_learner_is_found_by_their_address_which_the_log_does_not_hold(school):
    own = school.learners()[0]
    school.consenting(own).get(school.link("me"))
    found = entries(school.context.store, user=own.email)
    assert [(each.user, each.action) for each in found] == [
        (None, "sign-in"), (None, "change"), (None, "view"),
    ]  # fmt: skip


def test_a_token_is_named_and_its_name_stays_text_on_the_page_and_in_csv(school):
    for name in (page_school.FORMULA, page_school.MARKUP):
        client = with_token(school, name, "learners:read")
        assert client.get("/api" + school.link("predictions")).status_code == 200
    administrator = school.visit("administrator")
    page = administrator.get("/access-log").text
    assert "predictions of week" in page and page_school.MARKUP not in page
    for text in (administrator.get("/access-log.csv").text, run("access-log", "--format", "csv")):
        assert rows(text)[0]["user"] == "'" + page_school.FORMULA


def test_a_sender_is_recorded_once_an_hour(school, monkeypatch):
    client, now = with_token(school, "moodle", "events:write"), clock.now()
    for hours in (0, 0, 1):
        monkeypatch.setenv("TRUSTCAST_NOW", (now + timedelta(hours=hours)).isoformat())
        client.post("/api/events", json=[events.click(1)])
    assert len(entries(school.context.store, user="moodle")) == 2


def test_pages_are_served_and_recorded_while_an_import_holds_the_store(school):
    teacher, administrator = school.visit("teacher"), school.visit("administrator")
    with school.context.store.write():
        assert teacher.get(school.link("learners")).status_code == 200
        assert "Not shown yet: 1 of the newest" in administrator.get("/access-log").text
    assert "list of learners" in administrator.get("/access-log").text


def test_nothing_is_shown_that_cannot_be_recorded(school, monkeypatch):
    def full(*_):
        raise StoreUnavailableError("the disk is full")

    teacher = school.visit("teacher")
    monkeypatch.setattr(inbox, "put", full)
    response = teacher.get(school.link("learners"))
    assert response.status_code == 503 and not Audit(school.context.store).named(response.text)


def test_commands_record_what_they_show_and_change(school, tmp_path):
    own, store = school.learners()[0].learner, school.context.store
    theirs = {"learner": own, **school.name._asdict()}
    file = tmp_path / "events.jsonl"
    jsonl(file, [events.event("activity", **theirs), events.event("mark", **theirs)])
    run("import", file)
    for line in ("quarantine", "quarantine export", "quarantine drop --all", "import --undo"):
        run(*line.split())
    assert '"import 1 undone"' in run("learner", "export", own)
    assert [(each.action, each.what) for each in entries(store, learner=own)] == [
        ("change", "import 1"), ("view", "quarantine"), ("download", "quarantine"),
        ("erase", "quarantine"), ("erase", "import 1 undone"), ("download", "all that is held"),
    ]  # fmt: skip
    run("learner", "erase", own, "--yes")
    run("access-log", "--learner", own)
    assert own not in run("access-log", "--each-learner")


def test_maintenance_deletes_entries_after_the_days_that_are_set(school, monkeypatch):
    school.visit("teacher")
    now = clock.now()
    for days, left in ((29, 1), (31, 0)):
        monkeypatch.setenv("TRUSTCAST_NOW", (now + timedelta(days)).isoformat())
        tasks.tidy(school.context)
        assert len(entries(school.context.store)) == left
