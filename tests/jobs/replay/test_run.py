"""The real course AAA, as published and as other schools would record it."""

from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from consumers.files import sources
from jobs.replay.run import replay
from tests.support.events import batch_of
from tests.support.replaying import held, scored
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears

NAME = YearId("AAA", "2014J")
STARTS = {"2013J": date(2013, 10, 1), "2014J": date(2014, 10, 1)}


@pytest.fixture(scope="module")
def batches(shared):
    return list(sources.read([shared / "oulad" / "oulad-AAA.zip"]))


@pytest.fixture(scope="module")
def events(batches):
    return [each for batch in batches for each in export.events(batch)]


@pytest.fixture(scope="module")
def plain(batches):
    return replay(InMemoryYears(batches), NAME)


def brier(rows):
    return rows[rows.week.between(1, 35)].groupby("week").brier.mean().mean()


def test_the_brier_score_is_well_under_the_weekly_forests(plain):
    assert brier(scored(plain)) < 0.9 * 0.294


def test_sets_of_classes_and_intervals_of_grades_hold_nine_times_in_ten(plain):
    assert all(0.87 <= share <= 0.95 for share in held(scored(plain)))


def test_the_live_view_is_near_what_came_true_and_revision_brings_it_nearer(plain):
    keys, said = ["week", "scope"], pd.concat(week.trust for week in plain.weeks)
    truth = plain.realised.trust.query("week <= 27 and scope not in ('overall', 'global')")
    truth = truth.set_index(keys).level
    live, later = (
        said[said.as_of_week == said.week + lag].set_index(keys).loc[truth.index] for lag in (0, 8)
    )
    assert (later.level - truth).abs().mean() < (live.level - truth).abs().mean() < 0.035
    assert truth.between(live.level_low, live.level_high).mean() > 0.85


@pytest.mark.parametrize("years", [("2013J", "2014J"), ("2014J",)], ids=" ".join)
def test_clicks_given_only_as_weekly_totals_predict_about_as_well(plain, events, years):
    clicks = pd.DataFrame(e for e in events if e["type"] == "activity" and e["year"] in years)
    start = pd.to_datetime(clicks.year.map(STARTS), utc=True)
    weeks = (pd.to_datetime(clicks.time, utc=True) - start).dt.days // 7 + 1
    clicks["time"] = (start + pd.to_timedelta(7 * weeks, "D")).astype(str)
    keys = ["type", "course", "year", "learner", "time"]
    totals = clicks.fillna({"count": 1}).groupby(keys)["count"].sum().reset_index()
    totals = totals.assign(days=7, id=totals.index.astype(str)).to_dict("records")
    rest = [each for each in events if each["type"] != "activity" or each["year"] not in years]
    done = replay(InMemoryYears([batch_of(rest + totals)]), NAME)
    assert brier(scored(done)) < 1.05 * brier(scored(plain))


def test_starts_spread_over_ten_weeks_predict_about_as_well(plain, events):
    def delayed(event):
        if "learner" not in event:
            return event
        delay = timedelta(weeks=int(event["learner"]) % 10)
        moved = {"time": (datetime.fromisoformat(event["time"]) + delay).isoformat()}
        own = {"start": str(STARTS[event["year"]] + delay)} if event["type"] == "enrolment" else {}
        return event | moved | own

    rows = scored(replay(InMemoryYears([batch_of(list(map(delayed, events)))]), NAME))
    own_week = rows.week - rows.learner.astype(int) % 10
    assert brier(rows.assign(week=own_week)) < 1.05 * brier(scored(plain))
