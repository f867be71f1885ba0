"""The counts of contacts and the strata' trust, through weeks, revisions and erasures."""

from datetime import timedelta

import pytest

from jobs.weekly.redo import request_redo
from jobs.weekly.scheduler import Setup, run_due
from service import retention
from tests.support.call_school import ART, PHYSICS, WEEKS, CallSchool
from trustcast.results.contacts import CallCounts
from trustcast.store import notes
from trustcast.store.privacy import anonymised, erasure
from trustcast.store.programs import contacts
from trustcast.store.runs import results, risks


def in_full(school, name=PHYSICS):
    """A course's figures, and the school's."""
    with school.store.read() as db:
        return (
            contacts.of_course(db, name, withhold=False),
            contacts.of_programs(db, withhold=False)["school"],
        )


def reach(school, how_many):
    chosen = school.entries()[:how_many]
    for entry in chosen:
        school.record(entry, "contacted")
    return {entry.who.learner for entry in chosen}


def take_one(school, reached):
    """One who is still predicted in week 5, since some of those reached have left by then."""
    with school.store.read() as db:
        learner = min(reached.intersection(results.sheet(db, PHYSICS, 5).learner))
    reached.remove(learner)
    return learner


def check(school, reached, view, week, truth):
    """Against each learner's stored risk and `truth`, and against the whole course's figure."""
    with school.store.read() as db:
        risk = results.sheet(db, PHYSICS, week).set_index("learner").risk_not_pass
        known = results.sheet(db, PHYSICS, *truth).set_index("learner").not_pass.astype(float)
        whole = risks.table(db, PHYSICS).query("scope == 'not_pass' and view == @view")
    pair = [x for x in in_full(school)[0].trust if (x.view, x.week) == (view, week)]
    own = risk[risk.index.isin(reached)]
    known = known[own.index]
    assert [row.stratum for row in pair] == ["contacted", "others"]
    assert (pair[0].learners, pair[0].expected, pair[0].n, pair[0].accuracy) == pytest.approx(
        (len(own), own.sum(), known.sum(), known[own >= 0.5].sum() / known.sum())
    )
    assert sum(row.n for row in pair) == pytest.approx(whole[whole.week == week].n.iloc[-1])
    return pair


def test_the_figures_follow_calls_weeks_a_revision_and_an_erasure(database_url, monkeypatch):
    school = CallSchool(database_url, monkeypatch).add_course()
    school.add_tutor("tutor", calls=12)
    reached = reach(school.run(4), 8)
    school.record(school.entries()[8], "no_answer")
    for found in in_full(school.run()):
        assert (found.calls, found.trust) == ([CallCounts("this_week", 12, 8, 1, 0, 3)], [])

    school.run(5)
    check(school, reached, "live", 5, (5, "beliefs"))
    check(school, reached, "revised", 1, (5, "beliefs"))
    course, whole = before = in_full(school)
    assert [x.n for x in whole.trust] == pytest.approx([x.n for x in course.trust])
    assert course.calls[1] == CallCounts("earlier", 12, 8, 1, 0, 3)

    reach(school, 1)  # counted within a minute, and among the contacted only at the next run
    for seconds, count in ((10, 0), (70, 1)):
        now = school.now + timedelta(seconds=seconds)
        monkeypatch.setenv("TRUSTCAST_NOW", now.isoformat())
        run_due(school.store, school.context.settings.options, now, Setup(force=False))
        assert [found.calls[0].reached for found in in_full(school)] == [count, count]
    assert [found.trust for found in in_full(school)] == [found.trust for found in before]

    with school.store.write() as db:
        notes.remove(db, notes.about(db, PHYSICS, take_one(school, reached))[0].id)
    request_redo(school.store, PHYSICS.course, None, 5)
    check(school.run(5, day=1), reached, "live", 5, (5, "beliefs"))

    erasure.erase(school.context.writer, [take_one(school, reached)])
    pair = check(school.run(), reached, "live", 5, (5, "beliefs"))
    assert pair[0].learners == course.trust[0].learners - 2
    assert [found.calls[1].reached for found in in_full(school)] == [6, 6]
    school.store.engine.dispose()


def test_a_closed_year_is_checked_against_results_and_keeps_that_once_anonymised(
    tmp_path, monkeypatch
):
    settings = {"keep_personal_days": 100}
    school = CallSchool(f"sqlite:///{tmp_path}/a.db", monkeypatch, **settings).add_course()
    school.add_tutor("tutor", calls=12)
    reached = reach(school.run(2), 12)
    pair = check(school.run(WEEKS + 10), reached, "realised", 7, (0, "outcomes"))
    course, whole = before = in_full(school)
    assert {row.view for row in course.trust} == {"realised"}
    assert [(x.stratum, x.n) for x in whole.trust if x.view == "realised"] == [
        (x.stratum, x.n) for x in pair
    ]
    assert (course.calls, whole.calls) == ([CallCounts("earlier", 12, 12, 0, 0, 0)], [])

    school.set_clock(WEEKS + 30)
    retention.maintain(school.context)
    with school.store.read() as db:
        assert PHYSICS in anonymised.years(db)
    assert in_full(school.run()) == before


def test_a_call_in_one_course_makes_a_learner_contacted_in_the_other(tmp_path, monkeypatch):
    school = CallSchool(f"sqlite:///{tmp_path}/a.db", monkeypatch).add_course().add_course(ART)
    school.add_tutor("tutor", calls=5)
    school.set_capacity(ART.course, 0)
    reach(school.run(1), 5)
    art, whole = in_full(school.run(2), ART)
    assert (art.calls, art.trust[0].learners, whole.trust[0].learners) == ([], 5, 10)
