from datetime import timedelta

import pytest
import sqlalchemy as sa
from joserfc import jwt
from joserfc.jwk import RSAKey
from typer.testing import CliRunner

import service.cli.access
import service.cli.lti  # noqa: F401
from service.cli.app import app
from service.context import Context
from service.pages.links import year_link
from service.sso.launch_message import course_role
from tests.support import access_log, page_school, slow_site, visiting
from tests.support.lti_platform import ASSISTANT, CLAIM, INSTRUCTOR, LEARNER, LIS, Platform
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import notes, overview, tables
from trustcast.store.auth import platform_courses, users
from trustcast.store.auth.platform_courses import Registration
from trustcast.store.moodle import courses, members
from trustcast.store.moodle.records import CourseState, SyncedCourse, Teacher

TEACHER, ADMINISTRATOR = "teacher@staff.example", "administrator@staff.example"
EVERY_GROUP = {f"group-{number}" for number in range(1, 7)}
TOP_LEVEL = {"sec-fetch-dest": "document"}


@pytest.fixture(scope="module")
def platform():
    served = Platform("http://127.0.0.1:8000")
    with slow_site.serving(served.app, served.port):
        yield served


class Site:
    """The platform's course c1 opens the running year, and c0 a past one."""

    def __init__(self, platform, school):
        self.platform, self.school, self.store = platform, school, school.context.store
        self.list = school.link("calls")
        with self.store.write() as db:
            self.past = min(overview.years(db))
            for course, name in (("c0", self.past), ("c1", school.name)):
                platform_courses.link(db, Registration(platform.url, "tool"), course, name)

    def answer(self, visitor, *user, **more):
        address, fields = self.platform.initiation()
        request = visitor.get(address, params=fields, headers=TOP_LEVEL).headers["location"]
        return self.platform.answer(request, *user, **more)[1]

    def post(self, fields):
        """As a browser sends another site's form: without cookies."""
        response = visiting.Visitor(self.school.app).post("/lti/launch", data=fields)
        assert "set-cookie" not in response.headers
        return response

    def launch(self, *user, visitor=None, **more):
        """The visitor, and where they land or why they do not."""
        visitor = visitor or visiting.Visitor(self.school.app)
        response = self.post(self.answer(visitor, *user, **more))
        if response.status_code == 303:
            response = visitor.get(response.headers["location"])
        assert response.status_code in (303, 403)
        return visitor, response.headers.get("location", response.text)

    def seen(self, visitor):
        text = visitor.get(self.school.link("learners.csv")).text
        return {each.group for each in self.school.learners() if each.learner in text}


@pytest.fixture
def site_with(platform, tmp_path_factory):
    def make(settings=None, **options):
        usual = {"lti": {"lms": platform.settings | options}, "smtp": {"host": "127.0.0.1"}}
        return Site(platform, page_school.opened(tmp_path_factory, **usual, **settings or {}))

    return make


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        (INSTRUCTOR, "instructor"),
        (["Instructor"], "instructor"),
        ([f"{LIS}membership/Instructor#PrimaryInstructor"], "instructor"),
        (ASSISTANT, "assistant"),
        ([*INSTRUCTOR, f"{LIS}membership/Instructor#TeachingAssistantSection"], "assistant"),
        ([*LEARNER, f"{LIS}institution/person#Instructor"], "learner"),
        ([f"{LIS}membership/Learner#Instructor"], "learner"),
        ([*LEARNER, "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"], None),
        ([f"{LIS}institution/person#Instructor", f"{LIS}system/person#Administrator"], None),
        ([f"{LIS}membership#{each}" for each in ("Mentor", "Administrator")], None),
        (["https://elsewhere.example/membership#Instructor"], None),
        ([], None),
    ],
)
def test_only_roles_in_the_course_count(roles, role):
    assert course_role(roles) == role


def test_an_instructor_gets_every_group_and_an_assistant_those_already_granted(site_with):
    site = site_with(trust_email=True)
    instructor, landing = site.launch("1", INSTRUCTOR, name="Ida")
    assert landing == site.list and site.seen(instructor) == EVERY_GROUP
    assistant, landing = site.launch("2", ASSISTANT, email=TEACHER)
    assert landing == site.list and site.seen(assistant) == {"group-2"}
    for sub, email in (("3", ADMINISTRATOR), ("4", "stranger@staff.example"), ("5", None)):
        assert "not been given a group" in site.launch(sub, ASSISTANT, email=email)[1]
    assert "another of your school’s accounts" in site.launch("6", ASSISTANT, email=TEACHER)[1]
    assert "teachers and learners only" in site.launch("2", [f"{LIS}membership#Mentor"])[1]
    signed_in = [each.user for each in access_log.entries(site.store) if each.what == "by LTI"]
    assert signed_in == ["Ida (lms user 1)", TEACHER]


def test_a_platform_that_calls_every_teacher_an_instructor_can_be_held_to_grants(site_with):
    site = site_with(trust_email=True, instructors="granted-groups")
    assert site.seen(site.launch("1", INSTRUCTOR, email=TEACHER)[0]) == {"group-2"}


def test_an_address_or_a_name_that_is_not_vouched_for_passes_for_nobody(site_with):
    site = site_with()
    assert "not been given a group" in site.launch("2", ASSISTANT, email=TEACHER)[1]
    visitor, _ = site.launch("1", INSTRUCTOR, name=TEACHER, email=TEACHER)
    learner = site.school.learners()[0].learner
    visitor.send_form(site.school.link(f"learners/{learner}/notes"), kind="remark", text="Hello")
    with site.store.read() as db:
        (note,) = notes.about(db, site.school.name, learner)
    assert note.author == f"{TEACHER} (lms user 1)"


@pytest.mark.parametrize("known_by", ["sub", "sourcedid", "email"])
def test_a_learner_lands_on_their_own_page_which_still_asks_for_consent(site_with, known_by):
    site = site_with(learner_id=known_by, trust_email=True)
    (own, other), page = site.school.learners("group-2")[:2], site.school.link("me")
    custom = {CLAIM + "custom": {"learner": other.learner, **site.past._asdict()}}
    sub, more = {
        "sub": (own.learner, {"claims": custom}),
        "sourcedid": ("7", {"claims": {CLAIM + "lis": {"person_sourcedid": own.learner}}}),
        "email": ("7", {"email": own.email}),
    }[known_by]
    visitor, landing = site.launch(sub, LEARNER, **more)
    assert landing == page and "Yes, show me my prediction" in visitor.get(page).text
    visitor.send_form(f"{page}/consent", answer="yes")
    assert "Stop showing me" in visitor.get(page).text
    assert site.launch("8", LEARNER, **more)[1] != page  # who has typed in a classmate's id
    as_other = {
        "email": other.email,
        "claims": {CLAIM + "lis": {"person_sourcedid": other.learner}},
    }
    assert f"<span>{own.name}</span>" in site.launch(sub, LEARNER, **as_other)[0].get(page).text


def test_a_learner_needs_the_courses_switch_and_a_way_to_be_known(site_with):
    off = site_with({"defaults": {}}, learner_id="sub")
    own = off.school.learners()[0]
    assert "does not show learners a page" in off.launch(own.learner, LEARNER)[1]
    for site in (site_with(), site_with(learner_id="email")):
        assert "cannot find you" in site.launch(own.learner, LEARNER, email=own.email)[1]


def test_a_synced_moodle_needs_no_link_and_no_other_platform_gets_its_ids(site_with):
    site, unsynced = site_with(synced=True), site_with()
    name, own = site.school.name, site.school.learners()[0]
    teachers = [Teacher("ida@staff.example", "", True, [], []), Teacher(TEACHER, "", False, [], [])]
    state = CourseState("PHY", has_groups=True, teachers=teachers)
    for each in (site, unsynced):
        with each.store.write() as db:
            courses.save(db, [SyncedCourse(42, 0, name, state, True, None, None)])
            members.add(db, [members.Member(name, 7, own.learner)], clicks_pending=False)
    learner, landing = site.launch("7", LEARNER, course="42")
    assert f"<span>{own.name}</span>" in learner.get(landing).text
    for email, groups in (("ida@staff.example", EVERY_GROUP), (TEACHER, {"group-2"})):
        assert site.seen(site.launch(email, INSTRUCTOR, course="42", email=email)[0]) == groups
    assert "cannot find you" in site.launch("8", LEARNER, course="42")[1]
    assert "not linked" in site.launch("7", LEARNER, course="9" * 30)[1]
    assert "not linked" in unsynced.launch("1", INSTRUCTOR, course="42")[1]
    assert "cannot find you" in unsynced.launch("7", LEARNER)[1]


def test_a_removed_teacher_is_refused_even_if_the_platform_sends_no_address(site_with):
    site = site_with(synced=True)
    ida = Teacher("ida@staff.example", "", True, [], [], 3)
    state = CourseState("PHY", teachers=[ida, Teacher(TEACHER, "", True, [], [], 4)])
    with site.store.write() as db:
        courses.save(db, [SyncedCourse(42, 0, site.school.name, state, True, None, None)])
    unknown, _ = site.launch("5", INSTRUCTOR)
    assert site.seen(unknown) == EVERY_GROUP
    with site.store.write() as db:
        users.remove(db, TEACHER)
    assert not site.seen(unknown)
    assert "Your access to Trustcast was removed" in site.launch("4", INSTRUCTOR)[1]
    assert "did not send your e-mail address" in site.launch("5", INSTRUCTOR)[1]
    assert site.seen(site.launch("3", INSTRUCTOR)[0]) == EVERY_GROUP
    assert site.seen(site.launch("5", INSTRUCTOR, email="bo@staff.example")[0]) == EVERY_GROUP


def test_a_token_that_is_not_for_this_launch_is_refused(site_with, platform):
    site = site_with()
    custom = {CLAIM + "custom": site.school.name._asdict()}
    for fault, cause in (
        ({"lasts": -120}, "expired"),
        ({"nonce": "of-an-earlier-launch"}, "nonce"),
        ({"claims": {"aud": "another-tool", "azp": "another-tool"}}, "aud"),
        ({"claims": {"iss": "https://elsewhere.example"}}, "iss"),
        ({"claims": {CLAIM + "deployment_id": "2"}}, "deployment"),
        ({"claims": {CLAIM + "message_type": "LtiDeepLinkingRequest"}}, "message_type"),
        ({"claims": {CLAIM + "version": "1.1"}}, "version"),
        ({"claims": {CLAIM + "context": None}}, "context"),
        ({"claims": {"sub": ""}}, "could not be signed in"),
        ({"course": "c2", "claims": custom}, "trustcast lti link lms c2 COURSE YEAR"),
    ):
        assert cause in site.launch("1", INSTRUCTOR, **fault)[1].partition("<main")[2], fault
    visitor, forger = visiting.Visitor(site.school.app), RSAKey.generate_key(2048)
    key = RSAKey.import_key(platform.registration.get_platform_public_key())
    for forge in (
        lambda real, _: jwt.encode(real.header, real.claims, forger),
        lambda _, token: f"eyJhbGciOiJub25lIn0.{token.split('.')[1]}.",
        lambda *_: "é.not.a-token",
    ):
        fields = site.answer(visitor, "1", INSTRUCTOR)
        forged = forge(jwt.decode(fields["id_token"], key), fields["id_token"])
        assert site.post(fields | {"id_token": forged}).status_code == 403
    with site.store.read() as db:
        assert not db.execute(sa.select(tables.launches)).all()


def test_a_launch_works_once_and_only_in_the_browser_that_began_it(site_with):
    site = site_with()
    visitor, victim = visiting.Visitor(site.school.app), site.school.visit("colleague")
    fields = site.answer(visitor, "1", INSTRUCTOR)
    assert visitor.get("/lti/enter", params={"state": fields["state"]}).status_code == 403
    entry = site.post(fields).headers["location"]
    assert site.post(fields).status_code == 403
    fresh_state = site.answer(visitor, "1", INSTRUCTOR)["state"]
    assert site.post(fields | {"state": fresh_state}).status_code == 403
    assert [visitor.get(entry).status_code for _ in range(2)] == [303, 403]
    entry = site.post(site.answer(visitor, "1", INSTRUCTOR)).headers["location"]
    assert "another browser" in victim.get(entry).text and site.seen(victim) == {"group-3"}
    for unknown in ({"iss": "https://elsewhere.example"}, {"client_id": "another-tool"}):
        fields = site.platform.initiation()[1] | unknown
        assert visitor.get("/lti/login", params=fields, headers=TOP_LEVEL).status_code == 403


def test_a_launch_opens_its_own_year_alone_even_for_an_administrator(site_with):
    site = site_with(trust_email=True)
    visitor, _ = site.launch("1", INSTRUCTOR, email=ADMINISTRATOR)
    past = year_link(site.past, "learners")
    for address in ("/", "/people", past, year_link(YearId("art", site.school.name.year))):
        assert visitor.get(address).headers["location"].startswith("/sign-in")
    assert visitor.get(site.school.link("report")).status_code == 403
    site.launch("1", INSTRUCTOR, visitor=visitor, course="c0")
    assert visitor.get(past).status_code == 200 and site.seen(visitor)  # a window for each
    site.launch("2", INSTRUCTOR, visitor=visitor, course="c0")
    assert not site.seen(visitor)  # the next person at this computer


def test_a_launch_neither_widens_nor_ends_the_browsers_other_session(site_with):
    site = site_with()
    visitor = site.school.visit("colleague")
    session = dict(visitor.cookies)
    learner = site.school.link(f"learners/{site.school.learners('group-3')[0].learner}")
    form = visiting.hidden_fields(visitor.get(learner).text, "/notes") | {"kind": "contacted"}
    site.launch("1", INSTRUCTOR, visitor=visitor)
    assert site.seen(visitor) == EVERY_GROUP and "colleague@" in visitor.get("/").text
    assert visitor.post(f"{learner}/notes", data=form).status_code == 403  # it was another's
    without_launch = visiting.Visitor(site.school.app)
    without_launch.cookies = session
    assert site.seen(without_launch) == {"group-3"}
    assert "Use that account here too" in visitor.get(learner).text
    visitor.send_form("/sign-out", only_launches="yes")
    assert site.seen(visitor) == {"group-3"}
    site.launch("1", INSTRUCTOR, visitor=visitor)
    visitor.send_form("/sign-out")
    assert not site.seen(visitor)


def test_a_launch_ends_with_its_user_its_link_or_its_time(site_with, monkeypatch):
    site = site_with(trust_email=True)
    removed, _ = site.launch("1", INSTRUCTOR, email=TEACHER)
    unlinked, _ = site.launch("2", INSTRUCTOR, course="c0")
    late, _ = site.launch("3", INSTRUCTOR, email="ida@staff.example")
    with site.store.write() as db:
        users.remove(db, TEACHER)
        platform_courses.unlink(db, Registration(site.platform.url, "tool"), "c0")
    assert not site.seen(removed) and "was removed" in site.launch("1", INSTRUCTOR)[1]
    assert unlinked.get(year_link(site.past, "learners")).status_code == 303
    assert site.seen(late)
    monkeypatch.setenv("TRUSTCAST_NOW", (clock.now() + timedelta(hours=13)).isoformat())
    assert not site.seen(late)


def test_the_operator_links_courses_and_unlinks_people(site_with, tmp_path, monkeypatch):
    site = site_with(course_id="sourcedid", learner_id="sub")
    monkeypatch.setattr(Context, "open", lambda: site.school.context)

    def run(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    name, own, file = site.school.name, site.school.learners()[0], tmp_path / "courses.csv"
    sis = {"claims": {CLAIM + "lis": {"course_offering_sourcedid": "007"}}}
    file.write_text(f"ID;Course;Year\n007;{name.course};{name.year}\n8;art;2026\n")
    with pytest.raises(InputError, match="no year art, 2026"):
        run("lti", "import", "lms", file)
    assert "not linked" in site.launch("1", INSTRUCTOR, **sis)[1]
    file.write_text(f"ID;Course;Year\n007;{name.course};{name.year}\n")
    run("lti", "import", "lms", file)
    assert "sent no id" in site.launch("1", INSTRUCTOR)[1]
    learner, landing = site.launch(own.learner, LEARNER, **sis)
    assert learner.get(landing).status_code == 200
    run("user", "unlink", "--learner", own.learner)
    assert learner.get(landing).status_code == 303
    run("lti", "link", "lms", "007", *site.past)
    assert f"007 opens {site.past.course}, {site.past.year}" in run("lti", "list", "lms")
    run("lti", "unlink", "lms", "007")
    assert "not linked" in site.launch("1", INSTRUCTOR, **sis)[1]
