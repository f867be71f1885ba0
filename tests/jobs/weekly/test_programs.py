"""Programs in the running service, on a school whose courses are too small to raise an alert."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from threading import Barrier

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic import command, config
from fastapi.testclient import TestClient

from jobs.weekly import programs as pooling
from service import tasks
from service.app import create_app
from tests.support import visiting
from tests.support.events import batch_of
from tests.support.program_school import course_events
from tests.support.running import TOKEN, context_of, mailing
from tests.support.small_school import NOW
from tests.support.smtp_sink import SmtpSink
from trustcast.results.programs import PROGRAM_KEYS, PROGRAM_VALUES
from trustcast.store import tables
from trustcast.store.database import MIGRATIONS
from trustcast.store.events import imports
from trustcast.store.privacy.erasure import erase
from trustcast.store.programs import inputs, results

MANAGER, DEAN = "manager@school.example", "dean@school.example"
SMALL = [{"seed": seed} for seed in range(8)]
LARGER = [{"seed": seed, "learners": 50} for seed in range(4)]  # each raises its own alert


def events(courses, fault):
    return [each for how in courses for each in course_events(**how, fault=fault, week=7)]


class School:
    def __init__(self, url, smtp):
        self.url, self.smtp = url, smtp
        self.configure()

    def configure(self, **settings):
        self.context = context_of(self.url, **mailing(self.smtp) | settings)
        self.store = self.context.store

    def load(self, courses, fault):
        return imports.run(self.context.writer, [batch_of(events(courses, fault))], "all.csv")[0]

    def tick(self, now=NOW):
        """Returns the e-mails that it sent."""
        before = len(self.smtp.messages)
        assert [x.message for x in tasks.run_due(self.context, now, force=True) if x.failed] == []
        tasks.send(self.context)
        return self.smtp.messages[before:]

    def state(self, name="school"):
        with self.store.read() as db:
            return results.states(db, withhold=False)[name]


@pytest.fixture
def open_school(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    with SmtpSink() as smtp:
        yield lambda url: School(url, smtp)


@pytest.fixture
def school(open_school, tmp_path):
    return open_school(f"sqlite:///{tmp_path}/store.db")


def test_a_drop_is_mailed_once_in_each_language_shown_everywhere_and_as_in_a_replay(
    school, tmp_path
):
    french = {"courses": ["c*"], "recipients": [DEAN], "language": "fr"}
    settings = {"sciences": french, "twin": {"courses": ["c?"]}}
    school.configure(programs=settings)
    school.load(SMALL, "wrong_scale")

    mails = {mail["To"]: mail for mail in school.tick()}
    assert len(school.smtp.messages) == 2
    assert "Alert – Program school, week ending 2026-11-15" in mails[MANAGER]["Subject"]
    assert "Programme sciences, semaine close le 15/11/2026" in mails[DEAN]["Subject"]
    assert "réussissent moins bien" in mails[DEAN].get_body(("html",)).get_content()
    assert school.tick() == school.tick(NOW + timedelta(hours=1)) == []

    application = create_app(school.context)
    client = TestClient(application, school.context.settings.url)
    assert all(each["firing"] for each in client.get("/api/programs").json())
    assert 'trustcast_program_alert_announced{program="school"} 1.0' in client.get("/metrics").text
    assert client.get("/api/programs/arts/trust").status_code == 404
    manager = visiting.signed_in(application, visiting.add_user(school.context, DEAN, "manager"))
    assert "has dropped across the program" in manager.get("/").text

    source, out = tmp_path / "events.jsonl", tmp_path / "replay"
    source.write_text("\n".join(map(json.dumps, events(SMALL, "wrong_scale"))))
    variables = {"TRUSTCAST_PROGRAMS": json.dumps(settings)}
    words = [Path(sys.executable).with_name("trustcast"), "replay", source, "--all", f"--out={out}"]
    subprocess.run(words, env=os.environ | variables, check=True)
    exempt = {"Authorization": f"Bearer {TOKEN}"}
    served = pd.DataFrame(client.get("/api/programs/sciences/trust", headers=exempt).json())
    replayed = pd.read_csv(out / "programs.csv").query("program == 'sciences'")
    tables = (
        each.set_index(list(PROGRAM_KEYS))[list(PROGRAM_VALUES)].astype(float)
        for each in (served, replayed)
    )
    pd.testing.assert_frame_equal(*tables, atol=1e-9)
    alerts = pd.read_csv(out / "program_alerts.csv").query("program == 'sciences'")
    assert alerts[["since", "message"]].to_numpy().tolist() == [
        [each["since"], each["message"]]
        for each in client.get("/api/programs/sciences/alerts").json()
    ]


def test_an_undo_takes_the_drop_away_and_the_right_file_gives_a_clean_result(
    school, open_school, tmp_path
):
    number = school.load(SMALL, "wrong_scale")
    assert len(school.tick()) == 1
    imports.undo(school.context.writer, number)
    (mail,) = school.tick()
    assert "no longer applies" in mail["Subject"]
    assert school.state().figures == []

    school.load(SMALL[:2], None)
    assert school.tick() == []
    clean = open_school(f"sqlite:///{tmp_path}/clean.db")
    clean.load(SMALL[:2], None)
    clean.tick()
    assert school.state() == clean.state()
    assert school.state().figures


def test_a_fault_that_a_course_has_reported_is_mailed_only_to_those_who_have_not_heard(school):
    school.configure(programs={"school": {"recipients": [MANAGER, DEAN]}})
    school.load(LARGER, "wrong_scale")
    subjects = [(mail["To"], "Program" in mail["Subject"]) for mail in school.tick()]
    assert subjects == [(MANAGER, False), (DEAN, True)]
    assert f"Summary of {len(LARGER)} courses," in school.smtp.messages[0]["Subject"]
    assert school.state().result.firing
    assert not school.state().announced


def test_a_drop_that_began_before_an_upgrade_is_shown_but_not_mailed(school):
    school.configure(defaults={})
    school.load(SMALL, "wrong_scale")
    school.tick()
    with school.store.write() as db:
        for table in ("course_tallies", "programs", "program_trust", "program_notices"):
            getattr(tables, table).drop(db)
        (path,) = (MIGRATIONS / "versions").glob("*_programs.py")
        number = int(path.name[:4])
        db.execute(sa.text(f"UPDATE alembic_version SET version_num = '{number - 1:04}'"))
        settings = config.Config(attributes={"connection": db})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, f"{number:04}")
        command.stamp(settings, "head")
    school.configure()
    assert school.tick() == []
    assert school.state().result.firing
    assert not school.state().announced


def test_an_erased_learner_is_gone_from_the_revised_view_after_the_next_run(school, monkeypatch):
    def revised_learners():
        with school.store.read() as db:
            rows = results.figures(db, view="revised", withhold=False)
        return [row.learners for row in rows if row.scope == "overall"][3]

    school.load([{"seed": 0, "learners": 30}], None)
    school.tick()
    before = revised_learners()
    first = next(each for each in events([{"seed": 0, "learners": 30}], None) if "learner" in each)
    erase(school.context.writer, [first["learner"]])
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(weeks=1)).isoformat())
    school.tick(NOW + timedelta(weeks=1))
    assert revised_learners() == before - 1


def test_two_schedulers_that_pool_at_once_send_one_mail(open_school, database_url, monkeypatch):
    school = open_school(database_url)
    school.configure(defaults={})
    school.load(SMALL, "wrong_scale")
    school.tick()
    alone = [asdict(each) for each in school.state().figures]

    school.configure(defaults={}, programs={"school": {"recipients": [DEAN]}})
    both, pool = Barrier(2, timeout=120), pooling.pool
    with monkeypatch.context() as patched, ThreadPoolExecutor() as threads:
        patched.setattr(pooling, "pool", lambda *given: (both.wait(), pool(*given))[1])
        patched.setattr(inputs, "read", None)  # nothing has changed, so no run is read again
        list(threads.map(lambda _: tasks.run_due(school.context, NOW), range(2)))
    assert len(school.tick()) == 1
    assert [asdict(each) for each in school.state().figures] == alone
    school.store.engine.dispose()
