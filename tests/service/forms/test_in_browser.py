"""Every form in Chromium: sent twice under delay, and sent after the session has expired."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from service.access import signing_in
from service.app import create_app
from tests.support import alert_school, page_school, slow_site, study_school, visiting
from tests.support.process import HOST, free_port
from tests.support.running import context_of
from tests.support.waiting import wait_until
from trustcast import clock
from trustcast.calls.selection import Call
from trustcast.results.risks import RISK_COLUMNS
from trustcast.store import notes, simulated, tables
from trustcast.store import study as studies
from trustcast.store.alerting import acknowledgements, firing
from trustcast.store.auth import advisees
from trustcast.store.auth.sessions import Principal
from trustcast.store.calls import lists
from trustcast.store.database import upsert
from trustcast.store.privacy import consent
from trustcast.study import questionnaires
from trustcast.study.records import Participant

YEAR = "/courses/{course}/{year}"
TEACHER, MANAGER = "teacher@staff.example", "manager@staff.example"
ADMINISTRATOR = "administrator@staff.example"


class Site:
    def __init__(self, context, name):
        self.context, self.name, self.url = context, name, context.settings.url
        self.school = page_school.staffed(context, name)
        self.slow = slow_site.SlowAnswers(self.school.app)
        self.learner = self.school.learners("group-2")[0]
        self.study = None

    def reset(self):
        changed = "course_capacities users notes consents studies drafts links sessions outbox"
        changed += " alerts acknowledgements weekly_mails"
        with self.context.store.write() as db:
            for table in changed.split():
                db.execute(sa.delete(getattr(tables, table)))
        page_school.add_staff(self.context, self.name)
        self.slow.expect(1)

    def count(self, table, **only):
        with self.context.store.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(table).filter_by(**only))

    def link(self, email, to):
        with self.context.store.write() as db:
            return signing_in.new_link(db, self.context, Principal(email), to)

    def sign_in(self, page, email, to):
        page.goto(self.link(email, to))
        press(page, "Sign in")

    def expire_sessions(self):
        with self.context.store.write() as db:
            db.execute(sa.update(tables.sessions).values(expires_at=clock.now()))

    def address(self, page):
        page = page.format(learner=self.learner.learner, study=self.study and self.study.id)
        return page if page.startswith("/") else self.school.link(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    with page.expect_navigation():
        button(page, name).click()


def a_note(site, db):
    notes.add(db, site.name, site.learner.learner, TEACHER, "contacted", "")


def consented(site, db):
    consent.give(db, site.name, site.learner.learner)


def a_study(site, db):
    consented(site, db)
    site.study = studies.start(db, site.name, ["bars", "range"], questionnaires.load())


def a_closed_study(site, db):
    a_study(site, db)
    studies.close(db, site.study)


def joined(site, db):
    a_study(site, db)
    screens = ("bars", "range", "usability")
    person = Participant(site.learner.learner, screens, study_school.WEEK, None, "success", 0.9)
    studies.join(db, site.study, person)


def an_alert(site, db):
    alert_school.raise_alert(db, site.name)


def an_answer(site, db):
    an_alert(site, db)
    alerts = [each.id for each in firing.of_year(db, site.name)]
    acknowledgements.acknowledge(db, alerts, MANAGER, acknowledgements.Comment("Seen", "Seen"))


def write_comment(page):
    opening("Acknowledge or mute")(page)
    page.get_by_label("Comment").fill("Søren is on it")


def typing(label, text):
    return lambda page: page.get_by_label(label).fill(text)


def opening(summary):
    return lambda page: page.locator("summary", has_text=summary).first.click()


def write_note(page):
    page.get_by_label("Remark").check()
    page.get_by_label("Details").fill(f"Søren’s\n{page_school.MARKUP}")


def choose_group(page):
    page.locator("select[name=email]").select_option(MANAGER)
    page.locator("select[name=group]").select_option(index=2)


def plan_study(page):
    page.get_by_role("checkbox").first.uncheck()
    page.get_by_label("A note for learners").fill("Ask Mia")
    page.get_by_label("The school has approved").check()


def tick_all(page):
    page.locator("input[type=radio][value='2']").evaluate_all("all => all.forEach(e => e.click())")


@dataclass
class Case:
    """`who` is an address, "learner" or None. Sending adds `change` to the count of `rows`."""

    who: str | None
    page: str
    button: str
    table: sa.Table
    change: int
    leads_to: str  # text on the next page
    enter: Callable = lambda page: None
    given: Callable = lambda site, db: None
    rows: dict = field(default_factory=dict)
    demo: bool = False
    needs_session: bool = True


def one_call(site, db):
    """The teacher's learner is the only one listed, and nobody has the call."""
    db.execute(sa.delete(tables.calls))
    call, risks = (
        Call(site.name, site.learner.learner, "at_risk", None),
        dict.fromkeys(RISK_COLUMNS, 0.5),
    )
    lists.save_calls(db, site.name, study_school.WEEK, [call], {call.learner: risks})


def a_recorded_call(site, db):
    one_call(site, db)
    a_note(site, db)


def a_newcomer(site, db):
    row = site.name._asdict() | {"learner": NEWCOMER, "withdrawn": True}
    db.execute(upsert(db, tables.roster).values(row).on_conflict_do_nothing())


def an_advisee(site, db):
    advisees.give(db, MANAGER, [site.learner.learner])


def name_a_learner(page):
    opening("Give learners")(page)
    page.get_by_label("Ids or e-mail addresses").fill(NEWCOMER)


NEWCOMER = "newcomer"
ADVISEES = "/people/advisees?email=manager%40staff.example"
NOTES, STUDY = "learners/{learner}", "me/study/{study}"
CASES = {
    "/sign-in": Case(
        None, "/sign-in", "Send me a link", tables.links, 1, "Check your e-mail",
        typing("e-mail address", TEACHER), needs_session=False,
    ),
    "/sign-in/link": Case(
        None, "link", "Sign in", tables.sessions, 1, "Sign out",
        rows={"email": TEACHER}, needs_session=False,
    ),
    "/sign-in/demo": Case(
        None, "/sign-in", "Sign in as a teacher", tables.sessions, 1, "Demo teacher",
        rows={"demo_role": "teacher"}, demo=True, needs_session=False,
    ),
    "/sign-out": Case(
        TEACHER, "/method", "Sign out", tables.sessions, -1, "Send me a link", needs_session=False
    ),
    "/alerts/acknowledge": Case(
        MANAGER, "/alerts", "Acknowledge", tables.acknowledgements, 1, "Søren is on it",
        write_comment, an_alert,
    ),
    "/alerts/withdraw": Case(
        MANAGER, "/alerts", "Take it back", tables.acknowledgements, 1, "Not answered",
        opening("Take back"), an_answer, rows={"withdrawn": True},
    ),
    "/weekly-email": Case(
        TEACHER, "/weekly-email", "Stop the e-mail", tables.weekly_mails, 1, "You have stopped it"
    ),
    "/people/add": Case(
        ADMINISTRATOR, "/people", "Add", tables.users, 1, "new@staff.example",
        typing("E-mail address", "new@staff.example"),
    ),
    "/people/give": Case(
        ADMINISTRATOR, "/people", "Give the group", tables.grants, 1, "Add a person", choose_group
    ),
    "/people/role": Case(
        ADMINISTRATOR, "/people", "Change the role", tables.users, 1, "Add a person",
        opening("Make manager"), rows={"role": "manager"},
    ),
    "/people/remove": Case(
        ADMINISTRATOR, "/people", "Take it back", tables.grants, -1, "Add a person",
        opening("Take back"),
    ),
    YEAR + "/learners/{learner}/notes": Case(
        TEACHER, NOTES, "Save note", tables.notes, 1, "Søren’s", write_note
    ),
    YEAR + "/learners/{learner}/notes/remove": Case(
        TEACHER, NOTES, "Delete the note", tables.notes, -1, "What was done",
        opening("Delete"), a_note,
    ),
    YEAR + "/learners/{learner}/calls": Case(
        TEACHER, "/calls", "No answer", tables.notes, 1, "Rang twice",
        typing("Note", "Rang twice"), one_call,
    ),
    YEAR + "/learners/{learner}/calls/undo": Case(
        TEACHER, "/calls", "Undo the entry", tables.notes, -1, "1 call",
        opening("Undo"), a_recorded_call,
    ),
    YEAR + "/learners/{learner}/calls/take": Case(
        TEACHER, "calls", "I will call", tables.calls, 1, "1 call",
        given=one_call, rows={"caller": TEACHER, "taken": True},
    ),
    "/calls/capacity": Case(
        TEACHER, "/calls", "Set the number", tables.tutor_capacities, 1, "Your calls",
        typing("time for", "2"),
    ),
    YEAR + "/calls/capacity": Case(
        MANAGER, "calls", "Set the number", tables.course_capacities, 1, "Only they see",
        typing("time for", "2"),
    ),
    "/people/advisees": Case(
        ADMINISTRATOR, ADVISEES, "Give them", tables.advisees, 1, "1 learner",
        name_a_learner, a_newcomer,
    ),
    "/people/advisees/remove": Case(
        ADMINISTRATOR, ADVISEES, "Take them back", tables.advisees, -1, "0 learners",
        opening("Take back"), an_advisee,
    ),
    YEAR + "/me/consent": Case(
        "learner", "me", "Yes, show me my prediction", tables.consents, 1, "Stop showing me"
    ),
    YEAR + "/me/study/{number}/join": Case(
        "learner", STUDY, "Take part", tables.participants, 1, "Screen 1 of 3",
        lambda page: page.get_by_label("I agree").check(), a_study,
    ),
    YEAR + "/me/study/{number}/screen": Case(
        "learner", STUDY + "/screen", "Next", tables.answers, 1, "Screen 2 of 3", tick_all, joined
    ),
    YEAR + "/me/study/{number}/leave": Case(
        "learner", STUDY, "Leave and delete my answers", tables.participants, -1, "You have left",
        opening("Leave the study"), joined,
    ),
    YEAR + "/study": Case(
        MANAGER, "study", "Start the study", tables.studies, 1, "Close this study", plan_study
    ),
    YEAR + "/study/{number}/simulate": Case(
        MANAGER, "study", "Add simulated answers", tables.studies, 1, "Simulated answers",
        given=a_study, rows={"simulated": True}, demo=True,
    ),
    YEAR + "/study/{number}/close": Case(
        MANAGER, "study", "Close it now", tables.studies, -1, "Read the report",
        opening("Close this study"), a_study, rows={"closed_at": None},
    ),
    YEAR + "/study/{number}/delete": Case(
        MANAGER, "study", "Delete it now", tables.studies, -1, "Start a study",
        opening("Delete this study"), a_closed_study,
    ),
}  # fmt: skip


@pytest.fixture(scope="module", params=["sqlite-http", "postgresql-https"])
def site(request, tmp_path_factory):
    port, (database, scheme) = free_port(), request.param.split("-")
    public = {"public_url": f"{scheme}://{HOST}:{port}", "smtp": {"host": HOST}}
    if database == "sqlite":
        site, certificate = Site(*study_school.copy(tmp_path_factory, **public)), None
    else:
        site = Site(*study_school.copy_to(request.getfixturevalue("postgres").database(), **public))
        certificate = slow_site.certificate(tmp_path_factory.mktemp("tls"))
    with slow_site.serving(site.slow, port, certificate):
        yield site
    site.context.store.engine.dispose()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(ignore_https_errors=True).new_page()


@pytest.fixture
def page(site, tab):
    site.reset()
    tab.context.clear_cookies()
    return tab


def filled_in(site, page, case, monkeypatch):
    """Open the case's form and fill it in. Returns who is signed in, and the count of its rows."""
    if case.demo:
        monkeypatch.setattr(simulated, "is_simulated", lambda db: True)
    with site.context.store.write() as db:
        case.given(site, db)
    who = site.learner.email if case.who == "learner" else case.who
    if who:
        cookies = visiting.signed_in(site.school.app, who).cookies.jar
        given = [{"name": each.name, "value": each.value, "url": site.url} for each in cookies]
        page.context.add_cookies(given)
    page.goto(
        site.link(TEACHER, "/") if case.page == "link" else site.url + site.address(case.page)
    )
    case.enter(page)
    return who, site.count(case.table, **case.rows)


def entered(page):
    return page.locator("form[data-draft]").evaluate_all(
        "all => all.flatMap(form => [...new FormData(form)].slice(2))"  # past token and ticket
    )


def assert_done_once(site, page, case, before):
    expect(page.get_by_text(case.leads_to).first).to_be_visible()
    assert site.count(case.table, **case.rows) == before + case.change
    assert page.get_by_text("Not sent yet").count() == 0


def test_every_form_has_a_case(tmp_path):
    app = create_app(context_of(f"sqlite:///{tmp_path / 'store.db'}"))
    routes = [route for route in iter_route_contexts(app.routes) if "POST" in route.methods]
    api = {route.path for route in routes if route.path.startswith("/api/")}
    api |= {"/caliper", "/xapi/statements", "/weekly-email/stop"}
    from_platforms = {"/lti/login", "/lti/launch"}
    assert {route.path for route in routes} - api - from_platforms == set(CASES)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_form_sent_twice_is_done_once_and_both_answers_lead_on(site, page, case, monkeypatch):
    _, before = filled_in(site, page, case, monkeypatch)
    site.slow.expect(2)
    with page.expect_event("load"):
        button(page, case.button).evaluate(slow_site.CLICK_TWICE)
    wait_until(lambda: len(site.slow.answers) == 2, what="both answers")
    first, second = site.slow.answers
    assert first == second and first[0] == 303
    assert_done_once(site, page, case, before)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_form_outlives_its_session(site, page, case, monkeypatch):
    who, before = filled_in(site, page, case, monkeypatch)
    address, typed = page.url, entered(page)
    site.expire_sessions()
    press(page, case.button)
    if not case.needs_session:
        expect(page.get_by_text(case.leads_to).first).to_be_visible()
        return
    assert urlsplit(page.url).path == "/sign-in"
    assert site.count(case.table, **case.rows) == before
    site.sign_in(page, who, parse_qs(urlsplit(page.url).query)["next"][0])
    assert page.url == address
    if not button(page, case.button).count():  # it asks first, again
        case.enter(page)
    assert entered(page) == typed
    press(page, case.button)
    assert_done_once(site, page, case, before)


def test_a_note_survives_a_reload_another_explanation_back_and_another_device(site, page):
    address = site.address(NOTES)
    site.sign_in(page, TEACHER, address)
    details, text = page.get_by_label("Details"), ""
    for leave in (page.reload, page.get_by_role("link", name="In words").click, page.go_back):
        details.fill(text := text + "Rang home. ")
        with page.expect_navigation():
            leave()
        expect(details).to_have_value(text)

    phone = site.school.visit("teacher")
    wait_until(lambda: text in phone.get(address).text, what="the draft")
    press(page, "Save note")
    expect(details).to_have_value("")
    assert "Not sent yet" not in phone.get(address).text


def test_the_next_user_of_a_computer_sees_nothing_that_was_typed(site, page):
    address = site.address(NOTES)
    site.sign_in(page, TEACHER, address)
    page.get_by_label("Details").fill("Private")
    press(page, "Sign out")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    site.sign_in(page, "head@staff.example", address)
    expect(page.get_by_label("Details")).to_have_value("")
    page.evaluate("history.go(-3)")
    # Playwright would evaluate a bare expression again at each poll, which our pages forbid.
    page.wait_for_function("() => navigation.canGoForward && document.readyState == 'complete'")
    expect(page.get_by_label("Details")).to_have_value("")
