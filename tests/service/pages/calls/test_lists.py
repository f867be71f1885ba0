"""What the lists of calls show, and to whom."""

import csv
import io
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup

from service.app import create_app
from service.pages.links import learner_link, year_link
from tests.support import access_log, visiting
from tests.support.call_school import ART, PHYSICS, CallSchool
from trustcast.store import notes
from trustcast.store.auth import tokens
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export


@pytest.fixture
def school(tmp_path, monkeypatch):
    school = CallSchool(f"sqlite:///{tmp_path}/calls.db", monkeypatch).add_course()
    school.app = create_app(school.context)
    return school


def visit(school, email):
    return visiting.signed_in(school.app, email)


def text(client, address):
    return " ".join(BeautifulSoup(client.get(address).text, "html.parser").main.get_text().split())


def table(client, address):
    return list(csv.DictReader(io.StringIO(client.get(address).content.decode("utf-8-sig"))))


def action(entry, more=""):
    return f"{learner_link(entry.who.year, entry.who.learner)}/calls{more}"


def test_a_call_with_no_caller_goes_to_the_first_who_takes_it(school):
    first = school.run(3).entries()[0]
    one, two = (
        visit(school, visiting.add_user(school.context, f"{x}@staff.example", "administrator"))
        for x in ("one", "two")
    )
    assert one.send_form(action(first, "/take")).status_code == 303
    late = two.send_form(action(first, "/take"))
    assert late.status_code == 400 and "Someone else has just taken" in late.text
    assert f"{first.who.name} " not in text(two, "/calls")
    assert "This call is with one@staff.example" in text(two, year_link(PHYSICS, "calls"))
    two.send_form(action(first, "/take"), over="true")
    assert school.listed(caller="two@staff.example") == [first.who.learner]


def test_a_contact_is_recorded_once_needs_a_near_date_and_is_undone_only_by_its_author(school):
    tutor, colleague = (visit(school.run(3), school.add_tutor(x)) for x in ("tutor", "colleague"))
    entry = school.entries()[0]
    for days in (-1, 181):
        day = (school.now + timedelta(days=days)).date().isoformat()
        refused = tutor.send_form(action(entry), kind="contacted", follow_up=day)
        assert refused.status_code == 400 and "from today to 180 days" in refused.text
    for _ in range(2):  # as from two tabs
        assert tutor.send_form(action(entry), kind="contacted", follow_up="").status_code == 303
    with school.store.read() as db:
        (note,) = notes.in_every_course(db, entry.who.learner)
    undo = {"note": note.id, "confirm": "yes"}
    assert colleague.send_form(action(entry, "/undo"), **undo).status_code == 403
    tutor.send_form(action(entry, "/undo"), **undo)
    assert school.entries()[0].outcome is None


def test_a_teacher_learns_only_that_another_course_or_an_adviser_was_in_touch(school):
    school.add_course(ART).run(3)
    tutor, artist = school.add_tutor("tutor", calls=0), school.add_tutor("artist", ART, calls=0)
    adviser = school.add_adviser("adviser", [f"s{n}" for n in range(1, 61)], calls=20)
    missed, reached = school.entries(name=PHYSICS)[:2]
    client, secret = visit(school, adviser), {"text": "In confidence"}
    client.send_form(action(missed), kind="no_answer", follow_up=str(school.now.date()), **secret)
    elsewhere = f"{learner_link(ART, reached.who.learner)}/notes"
    visit(school, artist).send_form(elsewhere, kind="contacted", **secret)
    assert text(client, f"/advisees/{reached.who.learner}").count("In confidence") == 1

    teacher = visit(school, tutor)
    pages = ["/", *(year_link(PHYSICS, x) for x in ("calls", "calls.csv", "learners.csv"))]
    pages += [year_link(PHYSICS, "learners", search=reached.who.email)]
    pages += [learner_link(PHYSICS, x.who.learner) for x in (missed, reached)]
    seen = [teacher.get(page).text for page in pages]
    assert not [x for x in ("In confidence", adviser, artist) if x in "".join(seen)]
    in_touch = ["in touch" in each for each in seen]
    assert in_touch == [False, True, False, False, True, False, True]
    rows = table(teacher, year_link(PHYSICS, "calls.csv"))
    assert [(x["caller"], x["outcome"]) for x in rows[:2]] == [("someone_else",) * 2] * 2


def test_the_page_the_file_and_the_api_agree_and_each_is_logged(school):
    tutor = visit(school.run(5), school.add_tutor("tutor", calls=6))
    with school.store.write() as db:
        bearer = {"authorization": f"Bearer {tokens.make(db, 'reader', ['learners:read'])}"}
    with access_log.Audit(school.store).request("calls") as responses:
        responses += [tutor.get("/"), tutor.get("/api/courses/physics/2026/calls", headers=bearer)]
    page, api, rows = text(tutor, "/"), responses[1].json(), table(tutor, "/calls.csv")
    assert [(x["learner"], x["reason"]) for x in api] == [(x["learner"], x["reason"]) for x in rows]
    assert all(reason in page for row in rows for reason in row["reason"].split("; "))
    expected = sum(row["risk_not_pass"] for row in api if row["rank"])
    assert f"6 calls to make. About {expected:.0f} are likely to be needed" in page


def test_the_list_says_when_its_data_are_in_doubt(tmp_path, monkeypatch):
    school = CallSchool(f"sqlite:///{tmp_path}/calls.db", monkeypatch)
    school.add_course(without=["mark"])
    school.app = create_app(school.context)
    page = text(visit(school.run(9), school.add_tutor("tutor")), "/")
    assert "physics: the data are in doubt" in page and "we cannot say how many" in page
    assert "in this position" not in page and "Doubtful" in page
    school.add_course(ART, prefix="a").run()
    page = text(visit(school, school.add_tutor("tutor", PHYSICS, ART)), "/")
    assert "3 rest on data that are in doubt. Of the other 3, about" in page


def test_a_served_outside_model_does_not_hide_the_learners_that_it_misses(tmp_path, monkeypatch):
    courses = {"physics": {"model": "theirs"}}
    school = CallSchool(f"sqlite:///{tmp_path}/calls.db", monkeypatch, courses=courses)
    school.add_course().set_clock(2, day=3)
    shares = {"success": 0.8, "medium_risk": 0.1, "high_risk": 0.1}
    school.add_event("prediction", learner="s1", model="theirs", probabilities=shares)
    school.app = create_app(school.context)
    page = text(visit(school.run(3), school.add_tutor("tutor")), "/")
    assert "3 calls to make" in page and "The calls go by Trustcast’s risks" in page


def test_export_and_erasure_cover_calls_contacts_advisers_and_drafts(school):
    tutor = visit(school.run(3), school.add_tutor("tutor"))
    entry = school.entries()[0]
    learner = entry.who.learner
    school.add_adviser("adviser", [learner])
    form = visiting.hidden_fields(tutor.get("/").text, f"/{learner}/calls")
    tutor.post(action(entry), data=form | {"text": "Unsent"}, headers={"trustcast-draft": "1"})
    school.record(entry, "contacted")
    with school.store.read() as db:
        held = export(db, learner)["held"]
    covered = ("calls", "notes", "advisees", "drafts")
    assert [len(held[name]) for name in covered] == [1] * 4
    gone = erase(school.context.writer, [learner])
    assert [gone[name] for name in covered] == [1] * 4
    school.set_capacity("physics", 60)
    assert learner not in school.listed() and len(school.listed()) > 3


def test_an_empty_list_says_why(school):
    school.add_event("course", start="2026-09-07", weeks=14, breaks=[["2026-09-14", "2026-09-20"]])
    tutor = school.add_tutor("tutor")
    assert "The first list comes with the next" in text(visit(school.run(0), tutor), "/")
    assert "nobody to call this week. It is a holiday." in text(visit(school.run(1), tutor), "/")


def test_a_course_whose_tutor_has_no_time_left_does_not_promise_a_first_list(school):
    school.add_tutor("tutor", calls=0)
    email = visiting.add_user(school.context, "head@staff.example", "administrator")
    page = text(visit(school.run(3), email), year_link(PHYSICS, "calls"))
    assert "calls have gone to learners at greater risk" in page and "first list" not in page


def test_an_administrator_with_no_learners_is_told_where_the_calls_are(school):
    school.add_tutor("tutor")
    email = visiting.add_user(school.context, "head@staff.example", "administrator")
    assert "You have no learners of your own" in text(visit(school.run(2), email), "/calls")


def enrol_no_shows(school, learners):
    for learner in learners:
        school.add_event("enrolment", id=learner, learner=learner, group="red")


def kinds(school, week, learners):
    found = [*school.run(week).entries(), *school.entries(gone=True)]
    return {x.who.learner: x.kind for x in found if x.who.learner in learners}


def test_a_no_show_is_listed_apart_from_the_first_week_and_is_long_gone_after_three(school):
    absent, tutor = ["silent", "missed", "reached"], school.add_tutor("tutor")
    enrol_no_shows(school, absent)
    for day in range(-17, 0):  # one look long before the start is no start
        school.set_clock(0, day)
        school.add_event("activity", id=f"early{day}", learner="s1" if day > -17 else "reached")
    assert kinds(school, 1, absent) == dict.fromkeys(absent, "no_show")
    page = text(visit(school, tutor), "/")
    assert f"{len(school.listed())} calls to make" in page
    assert "Not started" in page and "Long gone" not in page
    for learner, kind in (("missed", "no_answer"), ("reached", "contacted")):
        school.record(school.entries(gone=True, learner=learner)[0], kind)
    enrol_no_shows(school, ["late"])
    school.set_clock(1, day=3)
    enrol_no_shows(school, ["later"])
    absent += ["late", "later"]
    assert kinds(school, 2, absent) == {
        "silent": "no_show",
        "missed": "unanswered",
        "late": "no_show",
    }
    third = kinds(school, 3, absent)
    assert (third["silent"], third["late"], third["later"]) == ("gone", "no_show", "no_show")


def test_nobody_is_a_no_show_while_most_of_the_class_has_yet_to_visit(school):
    absent = [f"absent{n}" for n in range(70)]
    enrol_no_shows(school, absent)
    assert kinds(school, 1, absent) == {}
