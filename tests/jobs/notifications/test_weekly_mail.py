"""The tutors' weekly e-mail, on a simulated school of two courses."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.notifications.notify import MailConfig
from jobs.notifications.weekly_mail import compose
from service import tasks
from service.app import create_app
from tests.support import visiting
from tests.support.alert_school import text
from tests.support.call_school import ART, PHYSICS, CallSchool
from tests.support.running import context_of
from trustcast.store import tables
from trustcast.store.auth import users
from trustcast.store.backup import back_up
from trustcast.store.calls.workloads import Workload, workloads
from trustcast.store.restore.procedure import restore
from trustcast.store.runs import revisions

URL = "https://trustcast.a-school-with-a-rather-long-name.example"
TOM, ZOE = "tom@staff.example", "zoe@staff.example"


class School(CallSchool):
    def __init__(self, url, monkeypatch, smtp):
        self.settings = {"public_url": URL, "smtp": {"host": smtp.host, "port": smtp.port}}
        self.settings |= {"courses": {"art": {"language": "fr"}}}
        super().__init__(url, monkeypatch, **self.settings)
        self.url, self.smtp = url, smtp

    def restart(self, weekly_email=True):
        self.store.engine.dispose()
        self.context = context_of(self.url, **self.settings, weekly_email=weekly_email)
        self.store, self.app = self.context.store, create_app(self.context)

    def tick(self, week=None, day=0, schedulers=1):
        """The e-mails that went out, by recipient."""
        if week:
            self.set_clock(week, day)
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda _: tasks.run_due(self.context, self.now), range(schedulers)))
        self.smtp.messages.clear()
        tasks.send(self.context)
        mails = {mail["To"]: mail for mail in self.smtp.messages}
        assert len(mails) == len(self.smtp.messages)
        return mails


@pytest.fixture
def school(database_url, monkeypatch, smtp):
    school = School(database_url, monkeypatch, smtp).add_course(PHYSICS).add_course(ART, prefix="a")
    school.add_tutor("tom", (*PHYSICS, ""), (*ART, "red"), calls=60)
    school.add_tutor("zoe", (*ART, "blue"))
    yield school
    school.store.engine.dispose()


def test_once_switched_on_each_tutor_gets_counts_once_a_week_and_no_learner(school):
    school.restart(weekly_email=False)
    assert school.tick(2) == {}
    school.restart()
    mails = school.tick(3, schedulers=2)
    assert mails.keys() == {TOM, ZOE}
    assert mails[TOM]["Subject"] == f"[Trustcast] {len(school.entries(caller=TOM))} calls this week"
    assert {entry.who.year for entry in school.entries(caller=TOM)} == {PHYSICS, ART}
    assert "cette semaine" in mails[ZOE]["Subject"] and " the " not in text(mails[ZOE])
    for mail in mails.values():
        for part in (text(mail), mail.get_body(("html",)).get_content()):
            assert f"{URL}/calls" in part
            assert not re.search(
                r"Simulated|sim-|\b[sa]\d+\b", re.sub(r"token=[\w-]+|<a [^>]*", "", part)
            )

    with school.store.write() as db:
        revisions.request(db, PHYSICS, "redo", 3)
    school.set_capacity(TOM, 8)
    school.restart()
    assert school.tick(3, day=2) == school.tick(3, day=6) == {}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_tutor_stops_it_in_one_click_or_on_a_page_and_starts_it_again(school, tmp_path):
    school.restart()
    mail = school.tick(2)[TOM]
    raw = dict(mail.raw_items())
    (link,) = re.fullmatch(r"<(https://\S+)>", raw["List-Unsubscribe"]).groups()
    assert raw["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click" and link in text(mail)
    back_up(school.store, tmp_path / "backup")

    program = visiting.Visitor(school.app)
    for _ in range(2):  # opening the link stops nothing
        assert "Stop your weekly e-mail?" in program.get(link).text
    program.cookies.clear()
    assert program.post(link + "x").status_code == 404
    assert program.post(link, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    assert school.tick(3).keys() == {ZOE}

    school.store.engine.dispose()
    restore(school.url, tmp_path / "backup")
    school.restart()
    with school.store.write() as db:
        users.remove(db, TOM)
    school.add_tutor("tom", (*PHYSICS, ""))
    assert school.tick() == {}

    tom = visiting.signed_in(school.app, TOM)
    assert "/weekly-email" in tom.get("/").text
    assert "You have stopped it" in tom.get("/weekly-email").text
    tom.send_form("/weekly-email", wanted="true")
    school.set_clock(4)
    tasks.run_due(school.context, school.now)
    visiting.signed_in(school.app, ZOE).send_form("/weekly-email", wanted="false")
    assert school.tick().keys() == {TOM}  # hers was waiting in the outbox


def test_doubt_takes_the_place_of_how_many_calls_are_needed():
    own = Workload(TOM, None, 9, 8, 8, 5.6, 1, 0, 0, False, {PHYSICS: 3}, None)
    in_doubt = own._replace(doubtful=True, trusted=0, needed=0)
    sound, doubtful = (compose(each, "en", "t", MailConfig()).text for each in (own, in_doubt))
    assert "8 calls this week.\nAbout 6 of them are likely to be needed.\n1 follow-up is" in sound
    assert "doubt" not in sound and "gone" not in sound
    assert "in doubt" in doubtful and "likely" not in doubtful


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_with_one_course_in_doubt_it_gives_the_pages_count_for_the_others(school):
    school.restart()
    school.run(3)
    with school.store.write() as db:
        db.execute(tables.call_lists.update().filter_by(course=ART.course).values(doubt="data_gap"))
        own = next(each for each in workloads(db) if each.email == TOM)
    page = visiting.signed_in(school.app, TOM).get("/calls").text
    trusted, needed = re.search(r"Of the other (\d+), about (\d+) are likely", page).groups()
    english, french = (compose(own, each, "t", MailConfig()).text for each in ("en", "fr"))
    assert f"Of the {trusted} that are not in doubt, about {needed} are likely" in english
    assert "predictions are in doubt" in english
    assert f"Sur les {trusted} " in french and f"environ {needed} " in french
