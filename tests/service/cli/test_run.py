import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import service.cli.run
import service.cli.status  # noqa: F401
from jobs.simulator.years import school
from service import tasks
from service.app import create_app
from service.cli.app import app
from tests.support.alerting import NOW
from tests.support.running import TOKEN, context_of
from trustcast.errors import InputError
from trustcast.store import overview
from trustcast.store.events import imports


@pytest.fixture
def context(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path / 'school.db'}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", url)
    opened = context_of(url)
    batches = school(courses=1, learners=40, weeks=6, past_years=1, fault=None, week=3, now=NOW)
    imports.run(opened.writer, batches, "school")
    return opened


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_redo_runs_weeks_again_and_status_and_the_api_say_so(context):
    assert "none to run again" in run("run", "--redo", "--course", "physics")
    again = "ran weeks 2 to 3 again, because it was asked for"
    assert again in run("run", "--redo", "--course", "physics", "--from-week", "2")
    assert again in run("status")
    client = TestClient(create_app(context), headers={"Authorization": f"Bearer {TOKEN}"})
    with context.store.read() as db:
        name = max(overview.years(db))
    [revision] = client.get(f"/api/courses/physics/{name.year}/revisions").json()
    assert (revision["cause"], revision["first_week"], revision["last_week"]) == ("redo", 2, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--redo", "needs --course"),
        ("--course physics", "need --redo"),
        ("--redo --course art", "no course 'art'"),
        ("--redo --course physics --year 1999", "no year '1999'"),
        ("--redo --course physics --from-week 4", "last week published is 3"),
    ],
)
def test_a_redo_that_names_nothing_published_says_why(context, arguments, cause):
    run("run")
    with pytest.raises(InputError, match=cause):
        run("run", *arguments.split())


def test_a_redo_that_a_scheduler_takes_first_is_reported_as_done(context, monkeypatch):
    def after_a_scheduler(*arguments, **options):
        run_due(*arguments, **options)
        return run_due(*arguments, **options)

    run("run")
    run_due = tasks.run_due
    monkeypatch.setattr(tasks, "run_due", after_a_scheduler)
    assert "the running service ran it again" in run("run", "--redo", "--course", "physics")
