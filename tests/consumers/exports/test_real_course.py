"""OULAD's course AAA, written out as other platforms would, gives what OULAD itself gives."""

import re

import pytest
from typer.testing import CliRunner

import service.cli.course_file  # noqa: F401
from consumers.files import sources
from jobs.replay.run import replay
from service.cli.app import app
from tests.support.platforms import Presentation
from tests.support.reading import jsonl, write
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears

LAST = YearId("AAA", "2014J")


@pytest.fixture(scope="module")
def archive(shared):
    return shared / "oulad/oulad-AAA.zip"


@pytest.fixture(scope="module")
def presentations(archive):
    return [Presentation(archive, year) for year in ("2013J", "2014J")]


@pytest.fixture(scope="module")
def truth(archive):
    return replayed([archive])


def replayed(paths):
    years = InMemoryYears(sources.read(paths))
    result = replay(years, LAST)
    trust = result.realised.trust
    overall = trust[trust.scope == "overall"]
    return years[LAST].final(), (overall.accuracy * overall.n).sum() / overall.n.sum()


def course_file(folder, year):
    """What init writes, with the calendar and the weights that the school knows."""
    out = folder.with_suffix(".toml")
    calendar = [
        "--year",
        year.year,
        "--start",
        f"{year.start:%Y-%m-%d}",
        "--weeks",
        str(year.weeks),
    ]
    done = CliRunner().invoke(
        app, ["init", str(folder), "--course", "AAA", "--out", str(out), *calendar]
    )
    assert done.exit_code == 0, done.exception
    text = out.read_text()
    for work, weight in zip(year.work.id_assessment, year.work.weight, strict=True):
        text = re.sub(rf'(TMA {work}"\n(?:id.*\n)?)weight = \d+', rf"\1weight = {weight}", text)
    return write(out, text)


def as_moodle(folder, year):
    write(folder / "log.csv", year.moodle_log())
    write(folder / "grades.csv", year.moodle_gradebook())


def as_xapi(folder, year):
    jsonl(folder / "statements.jsonl", year.statements())


@pytest.mark.parametrize("write_out", [as_moodle, as_xapi])
def test_it_replays_to_the_same_accuracy(write_out, presentations, truth, tmp_path):
    for year in presentations:
        write_out(tmp_path / year.year, year)

    final, accuracy = replayed([course_file(tmp_path / y.year, y) for y in presentations])

    print(f"accuracy {accuracy:.4f}, and from OULAD {truth[1]:.4f}")
    assert final.learners.tolist() == truth[0].learners.tolist()
    assert final.average == pytest.approx(truth[0].average)
    assert accuracy == pytest.approx(truth[1], abs=0.02)
