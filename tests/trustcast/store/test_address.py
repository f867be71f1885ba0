import os
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import service.cli.status
import service.cli.store  # noqa: F401
from service.cli.app import app
from tests.support.process import HOST, free_port
from trustcast.errors import InputError
from trustcast.store import address

FORMS = [
    "postgresql://{user}:{password}@{server}/{database}",
    "postgres://{server}/{database}?user={user}&password={password}",
    "postgresql+psycopg://{user}@{server}/{database}?pass%77ord={password}",
    "postgresql://{user}:{password}@{server}/{database}?sslpassword={password}",
]


@given(st.sampled_from(FORMS), st.text("@:/?#%= x", max_size=4), st.booleans())
def test_no_part_of_a_password_is_shown_or_taken_for_another_field(form, middle, encoded):
    password = f"HEAD{middle}TAIL"
    typed = quote(password, safe="") if encoded else password
    given = form.format(user="ada", password=typed, server="db:5432", database="school")
    try:
        url = address.parse(given)
        visible = f"{address.shown(url)} {url.username} {url.host} {url.database}"
    except InputError as error:
        assert not encoded
        visible = str(error)
    assert "HEAD" not in visible and "TAIL" not in visible


@pytest.mark.parametrize("form", FORMS)
def test_commands_errors_and_child_processes_do_not_show_the_password(
    form, postgres, tmp_path, monkeypatch
):
    def run(*words, port=postgres.port):
        url = form.format(**parts, server=f"{HOST}:{port}")
        variables = {"TRUSTCAST_DATABASE_URL": url}
        return CliRunner().invoke(app, words, env=variables, catch_exceptions=False).output

    database = postgres.database().rpartition("/")[2]
    parts = {"user": "postgres", "password": postgres.password, "database": database}
    recorder = tmp_path / "pg_dump"
    recorder.write_text(f'#!/bin/sh\necho "$@" > "$0.txt"\nexec {postgres.bin}/pg_dump "$@"\n')
    recorder.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    shown = [run("migrate"), run("status"), run("backup", str(tmp_path / "copy"))]
    with pytest.raises(InputError) as failure:
        run("status", port=free_port())
    shown += [str(failure.value), (tmp_path / "pg_dump.txt").read_text()]
    for text in shown:
        assert database in text
        assert postgres.password not in text
