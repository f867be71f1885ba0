import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.maintenance import maintain
from service.app import create_app
from service.forms.submission import DRAFT_HEADER
from tests.support import page_school, visiting
from tests.support.running import context_of
from tests.support.visiting import Visitor, hidden_fields
from trustcast import clock
from trustcast.store import tables
from trustcast.store.privacy import erasure, export


class Note:
    """One copy of the form for a note, as a page that stays open holds it."""

    def __init__(self, school, client=None):
        self.learner = school.learners("group-2")[0].learner
        self.page = school.link(f"learners/{self.learner}")
        self.client = client or school.visit("teacher")
        self.hidden = hidden_fields(self.shown(), '/notes(?=")')

    def shown(self):
        return self.client.get(self.page).text

    def send(self, text, headers=None):
        fields = self.hidden | {"kind": "remark", "text": text}
        return self.client.post(self.page + "/notes", data=fields, headers=headers)

    def type(self, text):
        return self.send(text, {DRAFT_HEADER: "1"})


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


def rows(context, table):
    with context.store.read() as db:
        return db.execute(sa.select(table)).all()


def test_one_link_sent_to_several_replicas_at_once_makes_one_session_for_all(database_url):
    context = context_of(database_url)
    link = visiting.link_for(context, visiting.add_user(context, "a@school.example", "manager"))
    clients = [Visitor(create_app(context)) for _ in range(4)]
    form = hidden_fields(clients[0].get(link).text) | {"secret": link.partition("secret=")[2]}
    for client in clients:
        client.cookies = clients[0].cookies
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda client: client.post("/sign-in/link", data=form), clients))
    assert [each.headers["location"] for each in answers] == ["/"] * 4
    (secret,) = {client.cookies["trustcast"] for client in clients}
    assert len(rows(context, tables.sessions)) == 1
    assert secret not in str(rows(context, tables.receipts))

    assert clients[0].post("/sign-in/link", data=form).headers["location"] == "/"  # new cookie
    stranger = Visitor(clients[0].app)
    assert stranger.post("/sign-in/link", data=form).headers["location"] in link
    assert stranger.get("/").status_code == 303


def test_a_link_that_was_opened_in_two_tabs_leads_on_from_both(school):
    client, link = Visitor(school.app), visiting.link_for(school.context, "teacher@staff.example")
    tabs = [hidden_fields(client.get(link).text) for _ in range(2)]
    secret = {"secret": link.partition("secret=")[2]}
    first, second = (
        client.post("/sign-in/link", data=tab | secret, follow_redirects=True) for tab in tabs
    )
    assert "See your learners" in first.text and "Carry on, signed in" in second.text


def test_the_same_words_in_a_new_copy_of_the_form_are_a_new_note(school):
    first = Note(school)
    first.send("Rang")
    Note(school, first.client).send("Rang")
    assert len(rows(school.context, tables.notes)) == 2
    assert first.learner not in str(rows(school.context, tables.receipts))


def test_a_refused_form_leads_back_to_what_was_typed(school):
    note = Note(school)
    refused = note.send("x" * 2001)
    assert refused.status_code == 400 and f'href="{note.page}">Back to the form' in refused.text
    assert "x" * 2001 in note.shown()
    assert note.send("x" * 2001).status_code == 400


def test_a_draft_is_shown_as_text_and_only_to_its_author(school):
    note = Note(school)
    note.type("</textarea></form>" + page_school.MARKUP)
    assert "&lt;/textarea&gt;" in note.shown() and "<img src=x" not in note.shown()
    assert "injected" not in school.visit("head").get(note.page).text


def test_a_save_that_arrives_after_the_form_does_not_bring_it_back(school):
    note = Note(school)
    note.send("Rang")
    note.type("Ran")
    assert "Not sent yet" not in note.shown()


def test_sending_from_a_stale_device_keeps_the_other_devices_draft(school):
    laptop, phone = Note(school), Note(school)
    laptop.type("Long and careful")
    phone.type("Short")
    phone.send("Short")
    assert "Long and careful</textarea>" in phone.shown()


@pytest.mark.parametrize(("who", "status", "saved"), [("teacher", 303, 1), ("head", 403, 0)])
def test_a_form_from_an_earlier_session_is_taken_from_its_author_alone(school, who, status, saved):
    note = Note(school)
    note.client = school.visit(who)
    assert note.send("Rang").status_code == status
    assert len(rows(school.context, tables.notes)) == saved
    assert ("Rang</textarea>" in Note(school).shown()) == (not saved)


def test_a_browser_that_lost_its_cookie_keeps_the_note_for_after_sign_in(school):
    note = Note(school)
    note.client.cookies.clear()
    assert note.send("Rang").headers["location"].startswith("/sign-in?next=%2Fcourses")
    assert rows(school.context, tables.notes) == []
    assert "Rang</textarea>" in Note(school).shown()


def test_no_draft_is_saved_without_a_real_ticket(school):
    note = Note(school)
    note.hidden["ticket"] = note.hidden["ticket"][:-8]
    assert note.type("Rang").status_code == 403
    assert rows(school.context, tables.drafts) == []


def test_export_and_erasure_cover_a_draft_and_an_open_page_cannot_bring_it_back(school):
    note = Note(school)
    note.type("Rang home")
    with school.context.store.read() as db:
        held = export.export(db, note.learner)["held"]
    assert "Rang home" in json.dumps(held["drafts"], default=str)
    erasure.erase(school.context.writer, [note.learner])
    note.type("Rang home again")
    assert note.send("Rang home again").status_code == 404
    assert rows(school.context, tables.drafts) == []


def test_drafts_and_receipts_expire(school, monkeypatch):
    Note(school).type("Rang")
    assert rows(school.context, tables.drafts) and rows(school.context, tables.receipts)
    monkeypatch.setenv("TRUSTCAST_NOW", (clock.now() + timedelta(days=7)).isoformat())
    maintain(school.context.store, clock.now(), 400, 400)
    assert rows(school.context, tables.drafts) == rows(school.context, tables.receipts) == []
