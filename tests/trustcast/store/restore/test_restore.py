"""`trustcast restore`, starting from a backup that a release wrote."""

import gc
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from tests.releases import school as s
from tests.releases.school import COURSE, NEXT_WEEK, NOW, PAGES, School, submit
from tests.releases.stores import RELEASES, ReleasedStore
from tests.support import grafana
from trustcast.errors import InputError
from trustcast.store.database import Store

PREDICTIONS = f"/api/courses/{COURSE}/{s.RUNNING}/predictions"
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
only_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def released(database_url):
    return ReleasedStore(RELEASES[0], database_url.partition(":")[0])


@pytest.fixture
def keys(released):
    return released.recorded["keys"]


@pytest.fixture
def backup(released, tmp_path):
    (file := tmp_path / "release.backup").write_bytes(released.backup)
    return file


@pytest.fixture
def no_store(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with School(database_url, tmp_path) as opened:
        yield opened


@pytest.fixture
def school(no_store, released, database_url):
    released.install(database_url)
    return no_store


def close_connections(school):
    """Those of the service and of earlier commands, as their exit would."""
    if "app" in vars(school):
        vars(school).pop("app").state.context.store.engine.dispose()
    for each in gc.get_objects():
        if type(each) is sa.Engine:
            each.dispose()


def restore(school, file):
    close_connections(school)
    return school.command("restore", file)


def kept_file(report):
    return Path(report.partition("is kept as ")[2].strip().removesuffix("."))


def test_what_was_revoked_or_erased_since_the_backup_stays_so(school, backup, keys):
    learner, erased = keys["exported"]
    consenting = school.client(cookies=keys["cookies"]["consenting"])
    submit(consenting, f"{PAGES}/me/study/1/leave", confirm="yes")
    submit(consenting, f"{PAGES}/me/consent", answer="no")
    submit(school.client(cookies=keys["cookies"]["undecided"]), "/sign-out")
    submit(school.client(), "/sign-in/link", secret=keys["link"])
    school.command("token", "revoke", "reader")
    school.command("user", "remove", "mia@school.example")
    school.command("user", "remove", "tom@school.example", "--course", COURSE, "--group", "group-1")
    school.command("user", "add", "ada@school.example", "--role", "manager")
    school.command("learner", "erase", erased, "never-seen", "--unseen", "--yes")
    staff = school.command("user", "list")

    report = restore(school, backup)

    assert "API tokens 1" in report and "erased again: 1" in report and "Not " not in report
    assert school.command("user", "list") == staff
    assert school.client(keys["tokens"]["reader"]).get(PREDICTIONS).status_code == 401
    assert school.client().get("/sign-in/link", params={"secret": keys["link"]}).status_code == 410
    signed_in = {
        role: "sign-in" not in school.client(cookies=jar).get("/").headers.get("location", "")
        for role, jar in keys["cookies"].items()
    }
    assert signed_in == {"manager": False, "teacher": True, "consenting": True, "undecided": False}
    held = school.export(learner)
    assert held["notes"] and not held["consents"]
    assert {row["study"] for row in held["study_answers"] + held["study_participants"]} == {2}
    with pytest.raises(InputError, match="holds nothing"):
        school.export(erased)
    click = {"type": "activity", "course": COURSE, "year": s.RUNNING, "time": NOW}
    names = [erased, keys["erased"], "never-seen", learner]
    events = [click | {"id": f"new-{n}", "learner": name} for n, name in enumerate(names)]
    answer = school.client(keys["tokens"]["writer"]).post("/api/events", json=events)
    assert answer.json()["stored"] == 1


def test_weeks_that_are_run_again_mail_nothing_again(no_store, released, smtp, tmp_path):
    school, early = no_store, "2026-10-20T12:00:00Z"
    late = [event for event in released.events if event["time"] > early]
    school.move_to(early)
    school.import_events("early", [event for event in released.events if event["time"] <= early])
    school.command("run")
    school.command("backup", tmp_path / "early.backup")
    school.move_to(NEXT_WEEK)
    school.import_events("late", late)
    school.command("run", smtp=smtp)
    assert len(smtp.messages) == 2  # one was still in the backup's outbox
    state = [line for line in school.command("status").splitlines() if "since week" in line]

    for _ in range(2):
        restore(school, tmp_path / "early.backup")
    school.import_events("late", late)
    assert "2026" in school.command("run", smtp=smtp)

    assert state and all(line in school.command("status") for line in state)
    assert len(smtp.messages) == 2


def test_mail_that_was_still_waiting_goes_once(school, backup, keys, smtp):
    restore(school, backup)
    school.command("run", smtp=smtp)
    assert [message["Subject"] for message in smtp.messages] == keys["unsent"]


def test_the_replaced_store_is_kept_and_restoring_it_loses_nothing(school, backup, keys):
    school.command("user", "add", "new@school.example", "--role", "manager")
    school.command("token", "add", "new", "--scope", "events:write")
    click = {"id": "new", "type": "activity", "course": COURSE, "year": s.RUNNING, "time": NOW}
    school.import_events("new", [click | {"learner": keys["exported"][0]}])
    before = s.listings(school)

    kept = kept_file(report := restore(school, backup))
    assert report.count("Not in the backup") == report.count("simulated-new.jsonl") == 1
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert "new" not in str(s.listings(school))
    restore(school, kept)
    assert s.listings(school) == before


@pytest.mark.parametrize("started", [False, True])
def test_where_the_store_was_lost_it_says_what_it_could_not_carry(no_store, backup, keys, started):
    if started:
        no_store.command("migrate")
    report = restore(no_store, backup)
    assert "Not carried over: revocations" in report and "repeat those" in report
    assert no_store.client(keys["tokens"]["reader"]).get(PREDICTIONS).status_code == 200


def test_a_bad_backup_or_a_running_service_leaves_the_store_as_it_was(
    school, backup, database_url, released, request, tmp_path
):
    def copy_of(name, statement=None):
        """A backup of another, empty store."""
        url = f"sqlite:///{tmp_path}/{name}.db"
        if released.database == "postgresql":
            url = request.getfixturevalue("postgres").database()
        with Store(url).write() as db:
            db.exec_driver_sql(statement or "SELECT 1")
        with School(url, tmp_path) as other:
            other.command("backup", tmp_path / name)
        return (tmp_path / name).read_bytes()

    before, whole = s.listings(school), backup.read_bytes()
    other = "postgresql" if released.database == "sqlite" else "sqlite"
    bad = {
        "not a file that": b"",
        "damaged|cannot be read": whole[: len(whole) // 2],
        f"a backup of {other}": ReleasedStore(RELEASES[0], other).backup,
        "of an empty store": copy_of("empty"),
        "a later Trustcast": copy_of("later", "UPDATE alembic_version SET version_num = '9999'"),
    }
    for cause, content in bad.items():
        (file := tmp_path / "bad.backup").write_bytes(content)
        with pytest.raises(InputError, match=f"was not restored.*({cause})"):
            restore(school, file)
    service = Store(database_url)
    with pytest.raises(InputError, match="in use"):
        school.command("restore", backup)
    service.engine.dispose()
    assert s.listings(school) == before


@only_sqlite
def test_a_store_that_cannot_be_read_is_kept_and_replaced(no_store, backup, keys, tmp_path):
    (tmp_path / "trustcast.db").write_bytes(rubbish := b"Not a database. " * 1000)
    report = restore(no_store, backup)
    assert "not a database" in report and "Not carried over: revocations" in report
    assert kept_file(report).read_bytes() == rubbish
    assert no_store.client(keys["tokens"]["reader"]).get(PREDICTIONS).status_code == 200


@only_sqlite
def test_a_damaged_table_costs_only_its_own_part(school, backup, tmp_path):
    school.command("token", "revoke", "reader")
    with closing(sqlite3.connect(tmp_path / "trustcast.db")) as db:
        db.execute("DROP TABLE outbox")
    report = restore(school, backup)
    assert "API tokens 1" in report and "Not carried over: what was mailed" in report


@only_postgresql
def test_grafana_can_still_read_its_views(school, backup, postgres, database_url):
    school.command("migrate")
    with grafana.reader(postgres, database_url) as reader:
        restore(school, backup)
        assert reader.execute("SELECT * FROM dashboard_years").fetchall()
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT * FROM roster")


@only_postgresql
def test_a_restore_that_is_killed_leaves_no_store_to_serve_and_can_be_run_again(
    school, backup, keys, postgres, database_url
):
    erased = keys["exported"][1]
    school.command("learner", "erase", erased, "--yes")
    close_connections(school)
    killed_once_loaded = (
        "import os; from service import cli; from trustcast.store.restore import carryover; "
        "carryover.Carryover.apply = lambda *_: os.kill(os.getpid(), 9); cli.main()"
    )
    with grafana.reader(postgres, database_url) as reader:
        command = [sys.executable, "-c", killed_once_loaded, "restore", backup]
        assert subprocess.run(command).returncode == -9
        with pytest.raises(InputError, match="run `trustcast restore` again"):
            Store(database_url)
        (kept,) = Path().glob("*.replaced-*")
        kept.rename("elsewhere")
        with pytest.raises(InputError, match=f"is not at .*{kept.name}"):
            restore(school, backup)
        Path("elsewhere").rename(kept)

        assert "erased again: 1" in restore(school, backup)
        assert reader.execute("SELECT * FROM dashboard_years").fetchall()
    with pytest.raises(InputError, match="holds nothing"):
        school.export(erased)
