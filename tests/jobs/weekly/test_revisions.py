"""Slips that a school makes while the service runs. Each must end in what a clean import gives."""

import random
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import pytest

from jobs.replay.run import replay
from jobs.simulator.years import school
from jobs.weekly import scheduler
from tests.support import stores
from tests.support.comparing import assert_same_weeks
from tests.support.events import batch_of
from tests.support.running import queues
from trustcast.course.options import CourseOptions
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.store import overview
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export as export_learner
from trustcast.store.runs import notified, results, revisions

MONDAY = datetime(2026, 11, 16, 7, tzinfo=UTC)  # just after week 5 has come due
HOUR, WEEK = timedelta(hours=1), timedelta(weeks=1)
NAME = YearId("physics", "2026")
PLAN = ("course", "assessment", "enrolment")


@cache
def simulated(year, learners, fault=None):
    """A year of eight weeks. In the present one, seven have ended."""
    size = {"courses": 1, "learners": learners, "weeks": 8, "past_years": 1, "week": 7}
    batches = school(now=MONDAY + 2 * WEEK, fault=fault, fault_week=2, **size)
    return [each for batch in batches for each in export.events(batch) if each["year"] == year]


def past():
    return simulated("2025", 120)


def present(*types, weeks=(-9, 5), fault=None):
    """This year's events of some types, after the end of one week and up to that of another."""
    first, last = (f"{MONDAY + (week - 5) * WEEK:%F}" for week in weeks)
    return [
        each
        for each in simulated("2026", 40, fault)
        if first <= each["time"] < last and each["type"] in (types or [each["type"]])
    ]


def work(**which):
    return [each for each in present(**which) if each["type"] not in PLAN]


def course(**changes):
    [first] = present("course")
    return first | {"id": f"course-{changes}", "time": "2026-11-16T08:00:00"} | changes


class Service:
    def __init__(self, store, monkeypatch):
        self.store, self.writer, self._monkeypatch = store, EventWriter(store), monkeypatch
        self.now, self.lines = MONDAY, []
        self.wait(0 * HOUR)

    def wait(self, time):
        self.now += time
        self._monkeypatch.setenv("TRUSTCAST_NOW", self.now.isoformat())

    def load(self, *parts):
        """Import each part, with a tick of the scheduler after it."""
        for events in parts:
            number, result = imports.run(self.writer, [batch_of(events)], "events.csv")
            assert not result.refused
            self.tick()
        return number

    def undo(self, number=None):
        imports.undo(self.writer, number)
        self.tick()

    def redo(self, first_week=1):
        with self.store.write() as db:
            revisions.request(db, NAME, "redo", first_week)
        self.tick()

    def tick(self, **setup):
        options = CourseOptions(recipients=["manager@school.example"])
        outcomes = scheduler.run_due(
            self.store, lambda _: options, self.now, scheduler.Setup(**setup)
        )
        assert [each.message for each in outcomes if each.failed] == []
        self.lines = [line for each in outcomes if (line := each.describe())]

    def read(self, function):
        with self.store.read() as db:
            return function(db, NAME)

    @property
    def weeks(self):
        return self.read(results.weeks)

    @property
    def mails(self):
        return queues(self.store).unsent

    def assert_clean(self, *parts):
        assert_same_weeks(self.weeks, replayed(msgspec.json.encode(parts), self.now))


@cache
def replayed(parts, now):
    return replay(InMemoryYears(map(batch_of, msgspec.json.decode(parts))), NAME, now=now).weeks


@pytest.fixture
def service(store, monkeypatch):
    return Service(store, monkeypatch)


def _run_to_week_five(url):
    with pytest.MonkeyPatch.context() as monkeypatch:
        Service(stores.opened(url), monkeypatch).load(past(), present())


@pytest.fixture
def running(database_url, monkeypatch):
    """A service that has imported the past year, and then the present one."""
    stores.copy(database_url, _run_to_week_five)
    service = Service(stores.opened(database_url), monkeypatch)
    yield service
    service.store.engine.dispose()


def test_a_roster_imported_before_the_marks_waits_for_them(service):
    service.load(past(), present(*PLAN))
    assert service.weeks == []
    assert "waits for submissions and marks and activity" in service.lines[0]
    assert "waits for" in service.read(overview.year).pending.error
    service.wait(HOUR)
    service.load(work())
    service.assert_clean(past(), present())
    assert (service.mails, service.read(revisions.published)) == (0, [])


def test_after_seven_days_it_runs_with_a_gap_and_the_marks_still_mend_every_week(service):
    service.wait(-WEEK)
    service.load(past(), present(*PLAN))
    service.wait(WEEK)
    service.tick()
    assert {alert.scope for alert in service.weeks[-1].firing} >= {"marks", "activity"}
    service.load(work())
    assert service.lines == ["physics 2026: ran weeks 1 to 5 again, because late data arrived"]
    service.assert_clean(past(), present())
    assert (service.mails, service.read(revisions.rerun_while_frozen)) == (2, [])


def test_half_of_the_marks_and_then_the_rest_end_as_all_of_them_at_once(service):
    marks = present("mark")
    service.load(past(), [each for each in present() if each not in marks[::2]], marks[::2])
    service.assert_clean(past(), present())


def test_a_past_year_imported_after_the_running_one_has_run_is_learnt_from(service):
    few = [each for each in past() if each.get("learner", "")[-4:] < "0020"]
    service.load(few, present(), past())
    service.assert_clean(past(), present())


def test_a_year_that_ran_on_the_starter_ends_as_a_clean_import_once_its_past_arrives(service):
    service.load(present())
    service.assert_clean(present())
    service.load(past())
    service.assert_clean(past(), present())


def test_a_bare_roster_with_no_past_waits_and_then_runs_with_a_gap_and_flags_nobody(service):
    service.load(present(*PLAN))
    assert service.weeks == [] and "waits for marks" in service.lines[0]
    service.tick(force=False, lease_seconds=0)
    assert service.lines == []  # it is not tried again while nothing changes
    service.wait(WEEK)
    service.tick()
    assert [(each.kind, each.scope) for each in service.weeks[-1].firing] == [("data_gap", "marks")]
    assert "high_risk" not in set(service.weeks[-1].predictions.predicted)
    service.load(work(weeks=(-9, 6)))
    service.assert_clean(present(weeks=(-9, 6)))


@pytest.mark.parametrize("start", ["2026-01-19", "2026-09-21", "2026-10-26", "2027-10-12"])
@pytest.mark.parametrize("undone", [True, False])
def test_a_mistyped_start_leaves_no_trace_once_undone_or_corrected(running, start, undone):
    running.load([course(start=start)])
    if undone:
        running.undo()
    else:
        running.load([course(time="2026-11-16T08:30:00")])
    running.assert_clean(past(), present())
    assert running.read(results.realised) is None
    running.wait(WEEK)
    running.load(present(weeks=(5, 6)))
    assert running.lines == ["physics 2026: published week 6"]


def test_a_start_moved_later_withdraws_the_weeks_that_no_longer_exist(running):
    running.load([course(start="2026-10-26")])
    running.assert_clean(past(), present(), [course(start="2026-10-26")])
    [revision] = running.read(revisions.published)
    assert (revision.cause, revision.published_at, revision.withdrawn_from) == (
        "calendar",
        MONDAY,
        4,
    )


def test_monday_s_export_reaches_its_week_and_leaves_the_frozen_ones(service):
    service.wait(-WEEK)
    service.load(past(), present(weeks=(-9, 4)))
    service.wait(WEEK)
    service.tick()
    before = service.weeks
    service.wait(3 * HOUR)
    service.load(present(weeks=(4, 5)))
    assert service.lines == ["physics 2026: ran week 5 again, because late data arrived"]
    service.assert_clean(past(), present())
    assert_same_weeks(service.weeks[:4], before[:4])


def test_late_data_that_move_nobody_and_events_on_time_revise_nothing(service):
    # One more click, on the busiest day of all, passes no classmate and adds no visit.
    busiest = max(present("activity"), key=lambda each: each["count"])
    service.load(past(), present(), [busiest | {"id": "late", "count": 1}])
    service.load(present(weeks=(5, 6)))
    assert (service.lines, service.read(revisions.published)) == ([], [])
    assert service.read(overview.year).pending is None


def test_the_scheduler_lets_late_data_gather_and_waits_for_the_topic(service):
    marks = present("mark")
    service.load(past(), [each for each in present() if each not in marks[::2]])
    service.writer.append(batch_of(marks[::2]))
    service.tick(force=False, topic=scheduler.Topic("events", lambda: {0: (0, 5)}))
    service.tick(topic=scheduler.Topic("events", lambda: {0: (0, 5)}))
    assert service.read(revisions.published) == []
    service.tick()  # with no topic any more
    service.assert_clean(past(), present())


def test_an_undone_import_s_predictions_are_replaced_in_frozen_weeks_too(running):
    strangers = [
        each | {"id": f"x{each['id']}", "learner": f"x{each['learner']}"}
        for each in present("enrolment")[:15]
    ]
    wrong = running.load(strangers)
    running.wait(WEEK)
    running.load(present(weeks=(5, 6)))
    running.undo(wrong)
    running.assert_clean(past(), present(weeks=(-9, 6)))
    assert running.read(revisions.rerun_while_frozen) == list(range(1, 6))


def test_an_undo_runs_again_only_the_weeks_that_read_the_import(running):
    running.wait(WEEK)
    running.load(present(weeks=(5, 6)))
    running.undo()
    assert running.lines == ["physics 2026: ran week 6 again, because events were taken back"]


def test_undoing_the_marks_waits_for_the_right_ones_and_undoing_all_withdraws_all(service):
    service.load(past(), present(*PLAN), work(fault="wrong_scale"))
    service.wait(WEEK)
    service.tick()
    service.undo()
    assert service.weeks == []
    service.load(work(weeks=(-9, 6)))
    service.assert_clean(past(), present(*PLAN), work(weeks=(-9, 6)))
    for _ in range(2):
        service.undo()
    state = service.read(overview.year)
    assert (service.weeks, state.run, state.pending, state.firing) == ([], None, None, [])


def test_undoing_a_past_year_runs_again_the_weeks_that_learnt_from_it(service):
    other = [each | {"year": "2024"} for each in past() if each.get("learner", "")[-1:] < "5"]
    service.load(past(), other, present())
    service.undo(2)
    service.assert_clean(past(), present())


@pytest.mark.parametrize("classes", [{"good": 12, "fair": 8, "poor": 0}, {"pass": 10, "fail": 0}])
def test_other_classes_are_run_at_once(running, classes):
    running.load([course(classes=classes)])
    assert set(running.read(lambda db, name: overview.headcounts(db)[name])) == set(classes)
    running.assert_clean(past(), present(), [course(classes=classes)])


def test_another_pass_mark_runs_every_week_again(running):
    running.load([course(pass_mark=13)])
    assert running.lines == ["physics 2026: ran weeks 1 to 5 again, because the pass mark changed"]
    running.assert_clean(past(), present(), [course(pass_mark=13)])


def test_late_results_of_a_past_year_mend_the_risks_though_no_class_moves(running):
    before = running.weeks[-1].predictions
    enrolments = [each for each in past() if each["type"] == "enrolment"]
    failed = [
        {"id": f"resit-{each['id']}", "type": "outcome", "time": "2026-03-01", "result": "fail"}
        | {key: each[key] for key in ("course", "year", "learner")}
        for each in enrolments[::2]
    ]
    running.load(failed)
    running.assert_clean(past(), present(), failed)
    after = running.weeks[-1].predictions
    assert list(after.predicted) == list(before.predicted)
    assert after.risk_not_pass.mean() > before.risk_not_pass.mean() + 0.1


def test_a_closed_year_whose_classes_change_is_run_and_closed_again(service):
    service.load(past(), present(weeks=(-9, 7)))
    service.wait(20 * WEEK)
    service.load([course(classes={"pass": 10, "fail": 0})])
    assert set(service.read(results.realised).outcomes.actual) == {"pass", "fail"}
    service.load([course(time="2026-11-17")])
    assert len(set(service.read(results.realised).trust.scope)) == 2 + 3


def test_a_holiday_touches_the_weeks_from_its_own_on(running):
    running.wait(WEEK)
    running.load(present(weeks=(5, 6)))
    known = present("course")[0].get("breaks", [])
    running.load([course(breaks=[*known, ["2026-12-01", "2026-12-02"]])])
    assert running.lines == []
    running.load([course(breaks=[*known, ["2026-11-03", "2026-11-04"]], time="2026-11-17")])
    assert "ran weeks 4 to 6 again, because" in running.lines[0]


def test_an_alert_that_still_fires_keeps_its_identity_and_one_that_goes_is_mailed_once(service):
    service.load(past(), present(fault="wrong_scale"))
    firing = service.read(notified.identities)
    assert firing and service.mails == 1
    service.redo()
    assert (service.read(notified.identities), service.mails) == (firing, 1)
    service.load(present("mark"))  # the same ids, with the right scores
    service.assert_clean(past(), present())
    assert (service.read(notified.identities), service.mails) == ({}, 2)


def test_replaced_predictions_are_kept_exported_and_erased(running):
    running.redo(5)
    learner = running.weeks[-1].predictions.learner[0]

    def kept():
        sheets = running.read(lambda db, _: export_learner(db, learner))["held"]["sheets"]
        return [each["week"] for each in sheets if "replaced_by_revision" in each]

    assert kept() == [5]
    erase(running.writer, [learner])
    assert kept() == []


def _pieces(rng, events, count):
    pieces = [[] for _ in range(count)]
    for each in events:
        rng.choice(pieces).append(each)
    return pieces


@pytest.mark.parametrize("seed", range(3))
def test_after_a_final_redo_any_history_of_imports_and_undos_equals_a_clean_run(service, seed):
    rng, standing = random.Random(seed), {}
    pieces = _pieces(rng, work(weeks=(-9, 7)), 3)
    pieces += [present("mark", fault="wrong_scale"), [course(start="2026-09-28")]]
    pieces += [[course(classes={"pass": 10, "fail": 0})], pieces[0] + pieces[1]]
    basis = present(*PLAN) + work()[::4]
    service.load(past(), basis)
    for _ in range(6):
        if standing and rng.random() < 0.4:
            service.undo(number := rng.choice(list(standing)))
            del standing[number]
        else:
            piece = rng.choice(pieces)
            standing[service.load(piece)] = piece
        service.wait(rng.choice([HOUR, HOUR, WEEK / 2]))
    service.redo()
    service.assert_clean(past(), basis, *standing.values())


@pytest.mark.parametrize("seed", range(3))
def test_late_data_never_change_a_frozen_week(service, seed):
    rng = random.Random(seed)
    first, *late = _pieces(rng, work(weeks=(-9, 7)), 5)
    service.wait(-WEEK)
    service.load(past(), present(*PLAN) + first)
    frozen = []
    for piece in late:
        if not frozen or rng.random() < 0.6:
            frozen = service.weeks
            service.wait(WEEK)
            if rng.random() < 0.7:  # or the data come before the next week is run
                service.tick()
        service.load(piece)
        assert_same_weeks(service.weeks[: len(frozen)], frozen)
    assert service.read(revisions.published)
    assert service.read(revisions.rerun_while_frozen) == []
