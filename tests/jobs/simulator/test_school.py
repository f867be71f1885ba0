from datetime import timedelta
from typing import get_args

import numpy as np
import pytest

from consumers.files.sources import read
from jobs.simulator import files, years
from jobs.simulator.options import MODEL_FAULTS, Fault
from jobs.simulator.years import school
from tests.support.alerting import NOW
from trustcast.errors import InputError
from trustcast.events import export
from trustcast.state.in_memory import InMemoryYears

SMALL = {"courses": 1, "learners": 60, "past_years": 1, "now": NOW}
ARRAYS = ("start", "left", "handed_in", "marked", "mark", "activity")


def events(**settings):
    return [event for batch in school(**SMALL | settings) for event in export.events(batch)]


def latest(**settings):
    gathered = InMemoryYears(school(**SMALL | settings))
    return gathered[max(gathered)]


def same(one, other):
    return all(np.array_equal(getattr(one, n), getattr(other, n), equal_nan=True) for n in ARRAYS)


def test_the_default_school_is_the_one_described():
    batches = list(school(now=NOW))
    gathered = InMemoryYears(batches)
    assert not any(batch.refused for batch in batches)
    assert [name.year for name in gathered] == ["2024", "2025", "2026"] * 3
    year = gathered[min(gathered)]
    final, roster = year.final(), year.roster()
    assert (len(final.learners), year.calendar.weeks, year.grading.scale) == (647, 35, 20)
    assert np.bincount(year.grading.classify(final.average)).min() > 100
    assert len(set(final.start)) > 20
    assert 30 < (~np.isnan(final.left)).sum() < 130
    assert roster.group.value_counts().min() == 3
    assert roster.name.str.startswith("Simulated").all()
    assert roster.email.str.endswith(".example").all()
    assert set(year.attributes()) == {"gender", "disability", "age", "deprivation"}


def test_the_seed_decides_everything_and_ids_are_distinct():
    assert events() == events() != events(seed=1)
    assert len({event["id"] for event in events()}) == len(events())


@pytest.mark.parametrize("days", [0, 4.5, 81, 200.9, 361, 3000])
def test_whatever_the_date_the_year_is_half_run_and_holds_nothing_from_the_future(days):
    now = NOW + timedelta(days)
    year = latest(now=now)
    assert len(year.weeks_due(now)) in (18, 19)
    final, today = year.final(), year.as_of(year.calendar.day(now))
    np.testing.assert_array_equal(final.marked, today.marked)
    assert final.activity.sum() == today.activity.sum()


def test_a_later_week_only_adds_to_what_had_happened():
    assert same(latest(week=15).as_of_week(15), latest(week=60).as_of_week(15))


@pytest.mark.parametrize("fault", [each for each in get_args(Fault) if each not in MODEL_FAULTS])
def test_a_fault_in_the_data_changes_nothing_before_its_week_and_something_after(fault):
    sound, faulty = latest(fault=None), latest(fault=fault, fault_week=9)
    assert same(sound.as_of_week(9), faulty.as_of_week(9))
    assert not same(sound.as_of_week(14), faulty.as_of_week(14))


@pytest.mark.parametrize("weeks", [1, 4, 12, 60])
def test_past_years_are_closed_before_the_running_one_starts(weeks):
    past, running = InMemoryYears(school(**SMALL, weeks=weeks)).values()
    assert past.closes_at <= running.calendar.instant(0)


def test_a_large_school_comes_a_part_at_a_time(monkeypatch):
    monkeypatch.setattr(years, "CHUNK_LEARNERS", 25)
    batches = list(school(**SMALL))
    parts = [part for batch in batches for part in batch.years.values()]
    assert max(len(part.clicks["learner"].unique()) for part in parts) == 25
    assert {len(year.learners) for year in InMemoryYears(batches).values()} == {60}


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_the_file_reads_back_as_the_same_school(tmp_path, ending):
    path = tmp_path / f"school.{ending}"
    assert files.write(school(**SMALL), path) == len(events())
    year, back = latest(), InMemoryYears(read([path]))
    assert back[year.name].course == year.course
    assert same(back[year.name].final(), year.final())
    assert back[year.name].attributes().equals(year.attributes())


def test_a_file_is_never_overwritten_nor_written_in_an_unknown_format(tmp_path):
    mine = tmp_path / "marks.csv"
    mine.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        files.write(school(**SMALL), mine)
    with pytest.raises(InputError, match=r"\.jsonl or \.csv"):
        files.write(school(**SMALL), tmp_path / "school.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
