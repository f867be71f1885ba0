"""Rules that hold for all commands, including those that are added later."""

import os
import re
import stat
from importlib import import_module
from pkgutil import iter_modules

import psycopg
import pytest
import typer
from typer.core import TyperOption
from typer.testing import CliRunner

import service.cli
from service.cli.app import app
from tests.releases.school import School
from tests.releases.stores import RELEASES, ReleasedStore
from tests.support.events import click, plan
from tests.support.reading import jsonl
from trustcast.store.database import NoStoreError, Store

for module in iter_modules(service.cli.__path__):
    import_module(f"service.cli.{module.name}")


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_an_option_that_takes_one_value_is_refused_when_given_twice(folder):
    single = [
        (path, option.opts[0])
        for path, command in commands()
        for option in command.params
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
    ]
    assert (("user", "add"), "--course") in single
    for path, option in single:
        result = run(f"{' '.join(path)} {option} 1 {option}=2")
        assert result.exit_code == 2
        assert "given 2 times" in result.output and option in result.output
    assert not list(folder.iterdir())


def test_an_option_that_may_be_repeated_uses_every_value():
    result = run("user add t@school.example --role teacher --course art --group A --group B")
    assert "group A" in result.stdout and "group B" in result.stdout


@pytest.mark.parametrize(
    "line",
    [
        *("backup copy", "status", "run", "replay", "compare", "import --undo"),
        *("user list", "user remove t@school.example", "link t@school.example"),
        *("token list", "token revoke moodle", "study list", "study report"),
        *("access-log", "retention", "retention --dry-run"),
        *("mail retry", "learner export u1", "learner erase u1 --unseen --yes"),
        *("quarantine", "quarantine retry", "quarantine export", "quarantine drop --all"),
    ],
)
def test_a_command_that_adds_nothing_makes_no_store(line, folder):
    with pytest.raises(NoStoreError, match=f"no store at {folder}/trustcast.db"):
        run(line)
    assert not list(folder.iterdir())


def test_an_empty_database_is_not_a_store_either(postgres, monkeypatch, folder):
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", url := postgres.database())
    for line in ("status", "backup copy"):
        with pytest.raises(NoStoreError):
            run(line)
    with psycopg.connect(url) as db:
        assert not db.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").fetchall()
    assert not list(folder.iterdir())


def test_a_dry_run_needs_no_store_and_a_real_import_says_that_it_made_one(folder, caplog):
    jsonl(folder / "events.jsonl", [*plan(), click(1)])
    assert "to store" in run("import --dry-run events.jsonl").stdout
    assert [file.name for file in folder.iterdir()] == ["events.jsonl"]
    assert run("import events.jsonl").exit_code == 0
    assert "Made a new store: sqlite:///trustcast.db" in caplog.messages
    assert not Store("sqlite:///trustcast.db", create=False).is_new


def test_files_that_name_learners_are_private_even_where_they_replace_a_public_one(folder):
    released, url = ReleasedStore(RELEASES[0], "sqlite"), f"sqlite:///{folder}/trustcast.db"
    released.install(url)
    (out := folder / "out").mkdir()
    umask = os.umask(0)
    try:
        for name in ("predictions.csv", "learner.json"):
            (out / name).write_text("An earlier file")
        with School(url, folder) as school:
            learner = released.recorded["keys"]["exported"][0]
            school.command("replay", "--out", out)
            school.command("learner", "export", learner, "--out", out / "learner.json")
            school.command("study", "report", 1, "--out", out / "study")
            school.command("backup", out / "backup")
    finally:
        os.umask(umask)
    files = [file for file in out.rglob("*") if file.is_file()]
    naming = [file for file in files if learner.encode() in file.read_bytes()]
    assert {"predictions.csv", "learner.json", "backup"} <= {file.name for file in naming}
    assert {stat.S_IMODE(file.stat().st_mode) for file in naming} == {0o600}


def test_help_starts_with_the_demo_and_puts_every_command_under_a_heading():
    text = run("--help").output
    listed = re.findall(r"^│ ([a-z][a-z-]+) ", text, re.MULTILINE)
    assert listed[0] == "demo"
    assert sorted(listed) == sorted(path[0] for path, _ in commands() if len(path) == 1)
    assert "─ Commands ─" not in text
