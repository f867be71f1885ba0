import gc

import pytest
from typer.testing import CliRunner

import service.cli.access
import service.cli.calls
import service.cli.store
from tests.support.call_school import CallSchool
from trustcast.errors import InputError


@pytest.fixture
def school(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", url := f"sqlite:///{tmp_path}/calls.db")
    return CallSchool(url, monkeypatch).add_course().run(1)


def trustcast(line):
    done = CliRunner().invoke(service.cli.calls.app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def pairs():
    return trustcast("adviser list").split()[1:]


def test_advisers_get_learners_from_a_file_or_by_name_and_a_restore_gives_none_back(
    school, tmp_path
):
    file = tmp_path / "pairs.csv"
    rows = ["Student ID;Advisor", "s1;Ana@x.example", "s2;", "s3;ana@x.example", "s3;bo@x.example"]
    file.write_text("\r\n".join(rows), "utf-8-sig")
    assert "Added the adviser bo@x.example" in trustcast("adviser import pairs.csv")
    assert "Pairs given: 0" in trustcast("adviser import pairs.csv")
    trustcast("adviser give bo@x.example sim-physics-2026-0004@school.example")
    trustcast("adviser take-back ana@x.example s1")
    assert pairs() == ["ana@x.example,s3", "bo@x.example,s3", "bo@x.example,s4"]

    for row, fault in [("nobody;bo@x.example", "No learner has"), ("s1;bo", "'bo' is not an e-m")]:
        file.write_text("\n".join([*rows, row]))
        with pytest.raises(InputError, match=f"pairs.csv, row 6: {fault}"):
            trustcast("adviser import pairs.csv --replace")
    trustcast("user add t@x.example --role teacher")
    with pytest.raises(InputError, match="has the role “teacher”"):
        trustcast("adviser give t@x.example s1")

    trustcast("backup school.backup")
    file.write_text("adviser,learner\nbo@x.example,s4\n")
    assert "taken back: 2" in trustcast("adviser import pairs.csv --replace")
    school.store.engine.dispose()
    gc.collect()  # closes the connections of the commands above
    assert "advisers’ learners 2" in trustcast("restore school.backup")
    assert pairs() == ["bo@x.example,s4"]


def test_a_capacity_is_set_and_unset_and_the_list_follows(school):
    assert trustcast("capacity 4 --course physics") == "physics: 4 a week\n"
    assert len(school.listed()) == 4
    assert "defaults" in trustcast("capacity --default --course physics")
    assert len(school.listed()) == 3
    faults = {"5": "Give a number", "5 --course art": "no course", "5 --tutor a@b": "no user"}
    for line, fault in (faults | {"100001 --course physics": "from 0 to"}).items():
        with pytest.raises(InputError, match=fault):
            trustcast(f"capacity {line}")
