"""One message for a run, whatever happens to the run."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.notifications import digest
from jobs.notifications.notify import MailConfig
from service import tasks
from tests.support import stores
from tests.support.alert_school import MANAGER, AlertSchool, events, text
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.results.notices import CourseNotice
from trustcast.store import tables
from trustcast.store.alerting import pending
from trustcast.store.runs import queue

MINUTE, HELD = timedelta(minutes=1), YearId("c2", "2026")
GAP = {"reason": "low_marks", "since_week": 5, "observed": 0.1, "expected": 0.6}
DROP = {"reason": "revised", "cause": "low_marks", "judged_week": 4, "observed": 0.2}


def notice(course, state="firing", kind="data_gap", scope="marks", facts=GAP):
    return CourseNotice(YearId(course, "2026"), 7, Alert(7, kind, scope, state, "", facts))


def released(store, *additions, templates=None):
    with store.write() as db:
        for notices, languages in additions:
            pending.add(db, notices, languages)
    digest.release(store, MailConfig(templates=templates))
    with store.write() as db:
        return db.execute(sa.delete(tables.outbox).returning(tables.outbox)).all()


@pytest.fixture
def one_store(tmp_path):
    return stores.opened(f"sqlite:///{tmp_path}/store.db")


def test_a_fault_in_200_courses_is_one_mail_and_reads_as_one_fault(store):
    courses = [f"c{number:03}" for number in range(200)]
    notices = [notice(each) for each in courses]
    notices += [notice(x, kind="trust_drop", scope="high_risk", facts=DROP) for x in courses[:150]]
    (mail,) = released(store, (notices, {MANAGER: "en"}))
    assert "Summary of 200 courses" in mail.subject
    assert mail.subject.endswith("Marks are far lower than expected (200 courses)")
    for body in (mail.text, mail.html):
        assert body.count("What to check") == 1 and "points to one fault" in body
        assert "“high risk” has dropped (150 courses)" in body
        assert all(each in body for each in courses)
    assert len(mail.html) < 10_000

    ended = [notice(x.name.course, "resolved", x.alert.kind, x.alert.scope, {}) for x in notices]
    reasons = {"data_gap": "corrected", "trust_drop": "recovered"}
    for each in ended:
        each.alert.facts.update(reason=reasons[each.alert.kind], since_week=5, judged_week=4)
    (mail,) = released(store, (ended, {MANAGER: "en"}))
    assert mail.text.count("RESOLVED") == 1 and "back to normal (200 courses)" in mail.subject


def test_each_recipient_hears_once_of_exactly_their_own_courses(one_store):
    rng, people = random.Random(1), [f"p{number}@school.example" for number in range(6)]
    for _ in range(10):
        theirs = {f"course-{n}x": rng.sample(people, rng.randint(1, 3)) for n in range(8)}
        spelt = lambda address: rng.choice([address, address.title()])  # noqa: E731
        given = [
            ([notice(c)], {spelt(x): rng.choice(["en", "fr"]) for x in theirs[c]}) for c in theirs
        ]
        mails = released(one_store, *given)
        for person in people:
            got = [x.text for x in mails if person in map(str.lower, x.recipients)]
            owed = {course for course in theirs if person in theirs[course]}
            assert len(got) == bool(owed)
            assert {course for course in theirs if course in "".join(got)} == owed


def test_a_summary_is_in_the_language_of_most_of_its_courses(one_store):
    french = ([notice("a"), notice("b")], {MANAGER: "fr"})
    (mail,) = released(one_store, french, ([notice("c")], {MANAGER: "en"}))
    assert "Bilan de 3 cours" in mail.subject and " the " not in mail.text + mail.html


def test_an_alert_that_came_and_went_before_the_mail_is_left_out(one_store):
    ended = notice("a", "resolved", facts={"reason": "run_again"})
    assert released(one_store, ([notice("a"), ended], {MANAGER: "en"})) == []


def test_a_schools_own_template_also_serves_a_summary(one_store, tmp_path):
    (tmp_path / "alert.txt").write_text(
        "Ours: {{ course }} {{ year }} {{ week }} {{ link }} {{ say.open }} {{ resolved }}"
        "{% for x in firing %}{{ x.kind }} {{ x.scope }} {{ x.facts }} {{ x.what }}{% endfor %}"
    )
    notices = [notice("art"), notice("law")]
    (mail,) = released(one_store, (notices, {MANAGER: "en"}), templates=tmp_path)
    assert mail.text.startswith("Ours: Summary of 2 courses") and "art 2026, law 2026" in mail.text


@pytest.fixture
def interrupted(database_url, smtp, monkeypatch):
    """Two courses have published their alerts. A process that died still has the third."""
    school = AlertSchool(database_url, smtp, monkeypatch)
    school.load(events("courses"))
    lease = queue.lease

    def lease_and_die(db, name, *arguments, **more):
        taken = lease(db, name, *arguments, **more)
        return [] if name == HELD else taken

    with monkeypatch.context() as patched:
        patched.setattr(queue, "lease", lease_and_die)
        assert school.tick(force=False) == []
    yield school
    school.store.engine.dispose()


def test_after_a_crash_and_a_long_stop_two_schedulers_finish_the_run_with_one_mail(interrupted):
    school = interrupted
    assert school.tick(force=False) == []
    school.wait(timedelta(hours=20))
    with school.store.write() as db:
        queue.release(db, HELD)
    tasks.release_stalled(school.context)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: tasks.run_due(school.context, school.now), range(2)))
    (mail,) = school.sent()
    assert "(3 courses)" in mail["Subject"] and text(mail).count("ALERT") == 1
    assert school.tick() == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_course_that_is_stuck_holds_the_others_up_for_a_quarter_of_an_hour(interrupted):
    sent = []
    for _ in range(15):
        assert not sent
        interrupted.wait(MINUTE)
        tasks.release_stalled(interrupted.context)
        sent = interrupted.sent()
    assert "(2 courses)" in sent[0]["Subject"]


def test_a_course_whose_run_fails_holds_up_nobody(faulty):
    floors = {"c2": {"floors": {"no_such_class": {"level": 0.5}}}}
    school = faulty("courses", courses=floors)
    school.correct_marks("courses")
    school.wait(timedelta(weeks=1))
    assert [x.name for x in tasks.run_due(school.context, school.now) if x.failed] == [HELD]
    (mail,) = school.sent()
    assert "Resolved – Summary of 2 courses" in mail["Subject"]
