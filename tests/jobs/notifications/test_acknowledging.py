"""An acknowledgement or a mute through its alert's life, as a manager and a recipient see it."""

import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from service import tasks
from tests.support import access_log, visiting
from tests.support.alert_school import MANAGER, WEEK, AlertSchool, events, text
from tests.support.program_school import course_events
from tests.support.small_school import NOW
from trustcast.events.batch import YearId
from trustcast.store import tables
from trustcast.store.auth import tokens
from trustcast.store.auth.users import Grant
from trustcast.store.backup import back_up
from trustcast.store.events import imports
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export
from trustcast.store.restore.procedure import restore

NAME, PAGE, API = YearId("c0", "2026"), "/courses/c0/2026", "/api/courses/c0/2026"
DAY, FRIDAY, DECEMBER = timedelta(days=1), "2026-11-20", "2026-12-20"
COMMENT = 'Export "broken" <b>\\ ticket 4711'


def enrol(school, learner, name, course="c0"):
    first = next(each for each in events("course") if each["type"] == "enrolment")
    own = {"id": learner, "learner": learner, "name": name, "email": f"{learner}@home.example"}
    school.load([first | own | {"course": course, "time": NOW.isoformat()}])
    school.tick()


def test_a_mute_shows_everywhere_with_its_comment_and_hides_no_doubt(faulty):
    school = faulty("course")
    before = [school.series(f"trustcast_{x}") for x in ("alert_firing", "trust_in_doubt")]
    school.answer(PAGE, comment=COMMENT, until=FRIDAY, mute="true")

    answer = {
        "at": "2026-11-18T12:00:00Z",
        "comment": COMMENT,
        "muted": True,
        "muted_until": FRIDAY,
    }
    (year,) = school.get("/api/courses").json()
    listed = [
        *year["firing"],
        *school.get(f"{API}/alerts").json(),
        *school.get("/api/alerts").json(),
    ]
    assert listed and all(each["acknowledgement"] == answer for each in listed)
    for page in (PAGE, "/alerts"):
        shown = school.manager.get(page).text
        assert "Muted until 20 Nov 2026" in shown and "&lt;b&gt;\\ ticket 4711" in shown
    assert {x.labels["comment"] for x in school.series("trustcast_alert_acknowledged")} == {COMMENT}
    assert {(x.labels["until"], x.value) for x in school.series("trustcast_alert_muted")} == {
        (FRIDAY, 1)
    }

    assert [school.series(f"trustcast_{x}") for x in ("alert_firing", "trust_in_doubt")] == before
    assert "trust figures are doubtful" in school.manager.get(PAGE).text
    assert school.get(f"{API}/trust?view=live").json()[-1]["doubt"] == "data_gap"


@pytest.mark.parametrize("kind", ["courses", "program"])
def test_a_mute_that_runs_out_tells_people_again_once(faulty, kind):
    school = faulty(kind)
    school.answer(until=FRIDAY)
    school.wait(2 * DAY + timedelta(hours=11))
    assert school.tick() == []
    school.wait(timedelta(hours=1))
    (mail,) = school.tick()
    assert "The mute has ended, and this still fires." in text(mail)
    assert ("Program school" if kind == "program" else "(3 courses)") in mail["Subject"]
    assert school.tick() == []
    assert {each.value for each in school.series("trustcast_alert_muted")} == {0}
    assert "Mute ended on 20 Nov 2026" in school.manager.get("/alerts").text


def test_taking_a_mute_back_deletes_its_comment_and_tells_people_again(faulty):
    school = faulty("course")
    school.answer(comment="By mistake", until=DECEMBER)
    school.answer()  # a plain acknowledgement leaves the mute and the comment
    assert {(x["comment"], x["muted"]) for x in school.answers()} == {("By mistake", True)}
    school.answer(action="withdraw", confirm="yes")
    assert not any(school.answers()) and not school.series("trustcast_alert_acknowledged")
    assert len(school.tick()) == 1


def test_a_mute_outlives_a_revision_and_a_new_alert_does_not_inherit_it(faulty):
    school = faulty("course")
    school.answer(comment="Known", until=DECEMBER)
    answers = school.answers()
    school.redo(NAME)
    assert (school.tick(), school.answers()) == ([], answers)

    correction = school.correct_marks("course")
    assert (school.tick(), school.answers()) == ([], [])  # the end of a muted alert is no news
    imports.undo(school.context.writer, correction)
    assert len(school.tick()) == 1
    assert school.answers() and not any(school.answers())


def test_a_programs_mute_outlives_a_revision_and_its_next_drop_does_not_inherit_it(
    faulty, monkeypatch
):
    school = faulty("program")
    school.answer(comment="Known", until=DECEMBER)
    answers = school.answers()
    school.redo(NAME)
    assert (school.tick(), school.answers()) == ([], answers)
    (program,) = school.get("/api/programs").json()
    assert [each["acknowledgement"] for each in program["firing"]] == answers

    too_few = {"school": {"courses": ["c0"]}}
    narrowed = AlertSchool(school.url, school.smtp, monkeypatch, programs=too_few)
    assert (narrowed.tick(), narrowed.answers()) == ([], [])
    assert (len(school.tick()), school.answers()) == (1, [None])


def test_an_alert_that_ends_and_begins_again_between_two_runs_is_a_new_one(faulty):
    school = faulty("course")
    school.answer(until=DECEMBER)
    with school.store.write() as db:
        for row in db.execute(sa.select(tables.alerts)).mappings().all():
            again = {name: value for name, value in row.items() if name != "id"} | {"week": 8}
            db.execute(sa.insert(tables.alerts), [again | {"state": "resolved"}, again])
    school.wait(WEEK)
    assert len(school.tick()) == 1
    assert school.answers() and not any(school.answers())


def test_an_acknowledged_alert_is_still_reported_as_resolved(faulty):
    school = faulty("course")
    school.answer(comment="Mending it")
    school.correct_marks("course")
    (mail,) = school.tick()
    assert "Resolved" in mail["Subject"]


@pytest.mark.parametrize("served", [False, True])
def test_an_outside_models_alert_can_be_muted(database_url, smtp, monkeypatch, served):
    options = {"recipients": ["a@school.example"]} | ({"model": "own"} if served else {})
    school = AlertSchool(database_url, smtp, monkeypatch, defaults=options)
    found = course_events(0, learners=20, week=2)
    first = next(each for each in found if each["type"] == "enrolment")
    about = {name: first[name] for name in ("course", "year", "learner", "time")}
    said = {"type": "prediction", "id": "p", "model": "own", "probabilities": {"a": 0.5, "b": 0.5}}
    school.load([*found, about | said])
    assert len(school.tick()) == 1
    school.answer(PAGE, comment="Retraining", until=FRIDAY)
    (muted,) = school.series("trustcast_alert_muted")
    assert (muted.labels["model"], muted.labels["scope"], muted.value) == ("own", "predictions", 1)
    school.redo(NAME)
    assert school.tick() == []
    school.wait(3 * DAY)
    (mail,) = school.tick()
    assert "“own”" in mail["Subject"] and "The mute has ended" in text(mail)
    school.store.engine.dispose()


def test_bad_answers_are_refused_with_their_cause(faulty):
    school = faulty("courses")
    for entered, cause in [
        ({"mute": "true"}, "Choose the day"),
        ({"until": "2026-11-17"}, "between today and a year"),
        ({"until": "9999-12-31"}, "between today and a year"),
        ({"until": "soon"}, "valid date"),
        ({"comment": "x" * 301}, "at most 300"),
        ({"alert": []}, "at least one course"),
    ]:
        assert cause in school.answer(status=400, **entered).text
    assert not any(school.answers())


def test_a_fault_in_1100_courses_is_muted_with_one_form_and_a_few_queries(faulty):
    school = faulty("course")
    with school.store.write() as db:
        for table in (tables.years, tables.runs, tables.alerts):
            rows = db.execute(sa.select(*(x for x in table.c if x.name != "id"))).mappings()
            own = [x for x in rows if table is tables.years or x["week"] == 7 or "kind" in x]
            own = [dict(x) | ({"run_state": None} if "run_state" in x else {}) for x in own]
            copies = [x | {"course": f"d{n}"} for n in range(1099) for x in own if x["course"]]
            db.execute(sa.insert(table), copies)
    school.answer(comment="One export", until=FRIDAY)
    queries = []
    sa.event.listen(school.store.engine, "before_cursor_execute", lambda *_: queries.append(1))
    page = school.manager.get("/alerts").text
    assert "1,100 courses" in page and page.count("One export") == 1 and len(queries) < 40
    assert "Every fault has an answer" in page


def test_a_page_from_before_a_change_answers_nothing(faulty):
    school = faulty("course")
    address, fields = school.form()
    school.correct_marks("course")
    school.tick()
    assert "have changed since" in school.manager.post(address, data=fields).text


def test_a_comment_names_no_learner_outside_managers_pages_and_erasure_reaches_it(faulty):
    school = faulty("course")
    enrol(school, "s-77", "Zoë Quill")
    school.answer(comment="zoe QUILL (s-77, s-77@home.example, 06 12 34 56 78) and Ines disagree")
    school.answer(status=400, comment="Quill again", mute="true")  # which leaves a draft
    masked = "[…] […] ([…], […], […]) and Ines disagree"
    teacher = visiting.add_user(school.context, "t@school.example", "teacher", Grant("c0"))
    teachers_page = visiting.signed_in(school.app, teacher).get(PAGE).text
    for shown in (teachers_page, school.get("/metrics").text, school.get("/api/alerts").text):
        assert masked in shown and "quill" not in shown.lower()
    assert "/alerts/" not in teachers_page and "QUILL" in school.manager.get(PAGE).text

    enrol(school, "s-78", "Inès Roy")  # who was not known when it was written
    with school.store.read() as db:
        held = export(db, "s-77")["held"]
    assert {x["comment"] for x in held["acknowledgements"]} == {masked}
    assert [x["fields"] for x in held["drafts"]] == [{"comment": ["[…] again"]}]
    erase(school.context.writer, ["s-77", "s-78"])
    with school.store.read() as db:
        rows = [
            list(x)
            for t in (tables.acknowledgements, tables.drafts)
            for x in db.execute(t.select())
        ]
    stored = json.dumps(rows, default=str).lower()
    assert "disagree" in stored and not any(x in stored for x in ("quill", "zoe", "s-77", "ines"))


def test_writing_seeing_and_deleting_a_comment_that_names_a_learner_is_logged(faulty):
    school = faulty("course")
    enrol(school, "s-77", "Zoë Quill")
    school.answer(comment="The export is broken")
    school.manager.get("/alerts")
    assert not [x for x in access_log.entries(school.store) if x.what == "comments on alerts"]
    school.answer(comment="Ask Zoe Quil")
    teacher = visiting.add_user(school.context, "t@school.example", "teacher", Grant("c0"))
    visiting.signed_in(school.app, teacher).get(PAGE)
    school.manager.get(PAGE)
    school.answer(action="withdraw", confirm="yes")  # from /alerts
    logged = access_log.entries(school.store, learner="s-77")
    assert [x.action for x in logged] == ["change", "view", "view", "erase"]
    assert {x.user for x in logged} == {MANAGER}


def test_a_years_closing_deletes_its_comments_and_reminds_nobody(faulty):
    school = faulty("course")
    school.answer(comment="Known", until="2027-03-01")
    school.wait(20 * WEEK)
    assert school.answers() == []
    tasks.tidy(school.context)
    with school.store.read() as db:
        assert db.execute(tables.acknowledgements.select()).all() == []


def restored(school, backup, monkeypatch):
    school.store.engine.dispose()
    restore(school.url, backup)
    again = AlertSchool(school.url, school.smtp, monkeypatch)
    again.wait(school.now - again.now)
    return again


def test_a_restore_keeps_the_answers_as_they_last_stood(faulty, tmp_path, monkeypatch):
    school = faulty("course")
    school.answer(comment="Old", until=DECEMBER)
    back_up(school.store, tmp_path / "backup")
    school.answer(comment="New", until=FRIDAY)
    school = restored(school, tmp_path / "backup", monkeypatch)
    assert {(x["comment"], x["muted_until"]) for x in school.answers()} == {("New", FRIDAY)}


def test_a_programs_recovery_is_mailed_once_and_a_restore_repeats_neither_notice(
    faulty, tmp_path, monkeypatch
):
    school = faulty("program")
    with school.store.write() as db:  # a backup from before anyone was told
        told = db.execute(sa.delete(tables.program_notices).returning(tables.program_notices)).all()
    back_up(school.store, tmp_path / "untold")
    with school.store.write() as db:
        db.execute(sa.insert(tables.program_notices), [row._asdict() for row in told])
    school = restored(school, tmp_path / "untold", monkeypatch)
    school.wait(WEEK)
    assert school.tick() == []

    back_up(school.store, tmp_path / "told")
    school.wait(WEEK)
    school.correct_marks("program")
    (mail,) = school.tick()
    assert "Resolved – Program school" in mail["Subject"]
    assert "is back across the program" in mail["Subject"]
    assert "caution" not in text(mail)

    school = restored(school, tmp_path / "told", monkeypatch)
    school.correct_marks("program")
    assert (school.tick(), school.answers()) == ([], [])


def test_a_token_answers_alerts_as_a_manager_does_or_changes_nothing(faulty):
    school = faulty("course")
    enrol(school, "z1", "Zoë Quill")
    client, alerts = visiting.Visitor(school.app), school.get("/api/alerts").json()
    with school.store.write() as db:
        client.headers["authorization"] = f"Bearer {tokens.make(db, 'desk', ['alerts:write'])}"

    def post(action="acknowledge", **body):
        return client.post(f"/api/alerts/{action}", json={"alerts": alerts} | body).status_code

    assert post(alerts=[*alerts, alerts[0] | {"course": "other"}]) == 409
    assert [post(mute_until=FRIDAY), post(alerts=[]), post(comment="\0")] == [422] * 3
    assert [post(muted_until="2020-01-01"), post(comment="x" * 301)] == [422] * 2
    assert not any(school.answers())
    assert post(comment="Ask Quill", muted_until=FRIDAY) == 204
    assert {(x["comment"], x["muted_until"]) for x in school.answers()} == {("Ask […]", FRIDAY)}
    assert "the token “desk”" in school.manager.get("/alerts").text
    assert post("withdraw") == 204 and not any(school.answers())
