import json
import stat

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import service.cli.access
import service.cli.learner
from service.access.bearer import allows
from service.app import create_app
from service.context import Context
from tests.support import events
from tests.support.visiting import Visitor
from trustcast.errors import InputError
from trustcast.store.tables import tokens


@pytest.fixture(autouse=True)
def context(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Context.open(create=True)


def trustcast(line):
    done = CliRunner().invoke(service.cli.access.app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def test_staff_are_added_listed_given_a_link_and_removed(context):
    added = trustcast("user add T@x.example --role teacher --course physics --group A --group B")
    assert "nobody is enrolled yet in physics, every year, group A" in added.stderr
    trustcast("user remove t@x.example --course physics --group A")
    assert trustcast("user list").stdout.splitlines() == [
        "t@x.example: teacher",
        "  teaches physics, every year, group B",
    ]
    address, secret = trustcast("link t@x.example").stdout.strip().split("?secret=")
    browser = Visitor(create_app(context))
    browser.send_form(address, secret=secret)
    assert browser.get("/").status_code == 200
    trustcast("user remove t@x.example")
    assert "no user yet" in trustcast("user list").stdout


def test_a_token_has_only_its_scopes_and_works_until_it_expires_or_is_revoked(context, monkeypatch):
    writer = trustcast("token add moodle --scope events:write").stdout.strip()
    reader = trustcast("token add export --scope learners:read --days 1").stdout.strip()
    with context.store.read() as db:
        (row, _), listed = db.execute(sa.select(tokens)).all(), trustcast("token list").stdout
    assert writer[3:] not in str(row) + listed and "moodle: events:write" in listed
    assert [allows(context, t, "events:write") for t in (writer, reader, row.digest, "")] == [
        True, False, False, False,
    ]  # fmt: skip
    assert allows(context, reader, "learners:read")
    with pytest.raises(InputError, match="already a token"):
        trustcast("token add moodle --scope learners:read")

    monkeypatch.setenv("TRUSTCAST_NOW", "2099-01-01")
    assert allows(context, writer, "events:write") and not allows(context, reader, "learners:read")
    trustcast("token revoke moodle")
    assert not allows(context, writer, "events:write")


def test_a_learner_is_exported_to_a_private_file_and_then_erased(context, tmp_path):
    context.writer.append(events.batch_of([*events.plan(), events.mark(21, 13)]))
    trustcast("learner export ada --out ada.json")
    file = tmp_path / "ada.json"
    enrolment, mark = json.loads(file.read_text())["held"]["events"]
    assert (enrolment["type"], mark["score"], mark["time"]) == (
        "enrolment", 13, "2026-09-28T00:00:00Z",
    )  # fmt: skip
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "events 2" in trustcast("learner erase ada").stdout
    with pytest.raises(InputError, match="holds nothing"):
        trustcast("learner export ada")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("user add nobody --role manager", "not an e-mail address"),
        ("user add t@x.example --role teacher --course physics", "every group"),
        ("user add t@x.example --role teacher --group A", "Name a course"),
        ("user remove t@x.example", "no user"),
        ("link t@x.example", "has no access"),
        ("link", "or --learner"),
        ("token add a --scope everything", "events:write or courses:read or learners:read"),
        ("token revoke a", "no token named"),
    ],
)
def test_a_slip_is_refused_with_its_cause(line, cause):
    with pytest.raises(InputError, match=cause):
        trustcast(line)
