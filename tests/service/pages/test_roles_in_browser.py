"""Each role walks through its pages in Chromium, on a phone, with a real server and real mail."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support import page_school, present, study_school
from tests.support.page_school import FORMULA, MARKUP
from tests.support.smtp_sink import SmtpSink
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until

PHONE = {"width": 360, "height": 740}
UNNAMED = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")]
    .filter(each => !(each.labels?.length || each.ariaLabel || each.matches("a, button") && each.textContent.trim()))
    .map(each => each.outerHTML)"""  # noqa: E501


class Site:
    def __init__(self, school, url, sink):
        self.school, self.url, self.sink = school, url, sink

    def sign_in(self, page, email, to="/"):
        """By keyboard alone."""
        sent = len(self.sink.messages)
        page.goto(self.url + to)
        page.get_by_label("e-mail address").press_sequentially(email)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("Check your e-mail")
        wait_until(lambda: len(self.sink.messages) > sent, what="the link")
        assert self.sink.messages[-1].recipients == [email]
        page.goto(re.search(r"http\S+", self.sink.messages[-1].get_content())[0])
        expect(page.get_by_role("button", name="Sign in")).to_be_focused()
        with page.expect_navigation():
            page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    school = page_school.opened(tmp_path_factory)
    first, second = school.learners("group-2")[:2]
    school.add_event("enrolment", first, name=MARKUP)
    school.add_event("enrolment", second, name=FORMULA)
    with SmtpSink() as sink:
        variables = {
            "TRUSTCAST_DATABASE_URL": school.context.store.url,
            "TRUSTCAST_NOW": present.NOW.isoformat(),
            "TRUSTCAST_DEFAULTS__LEARNER_PAGE": "true",
            "TRUSTCAST_SMTP__HOST": sink.host,
            "TRUSTCAST_SMTP__PORT": str(sink.port),
        }
        with Trustcast(["serve"], variables) as server:
            yield Site(school, f"http://{server.address}", sink)


@pytest.fixture
def page(browser, site):
    """It fails the test if a page logs an error, opens a dialog or asks another host for a file."""
    faults, context = [], browser.new_context(viewport=PHONE)
    page = context.new_page()
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda sent: sent.url.startswith(site.url) or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


def usable(page):
    """It fits the phone, has one title, names every control, and holds nobody's markup."""
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(UNNAMED) == []
    assert page.locator("h1").count() == 1
    assert page.locator("#injected, img[src=x]").count() == 0


def follow(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")
    usable(page)


def test_a_manager_follows_an_alerts_link_to_a_course_its_method_and_its_report(site, page):
    site.sign_in(page, "manager@staff.example", site.school.link())
    expect(page.locator("h1")).to_contain_text(study_school.COURSE)
    page.get_by_text("For specialists").click()
    expect(page.locator("#indices .chart[data-drawn]")).to_have_count(3, timeout=90_000)
    usable(page)
    page.get_by_label("Week", exact=True).select_option("2")
    follow(page, "Show", "button")
    follow(page, "revised with later marks")
    follow(page, "Courses")
    follow(page, site.school.name.year)
    page.get_by_role("link", name="Year report").click()
    page.wait_for_selector(".chart[data-drawn]", timeout=90_000)


def test_a_teacher_finds_a_learner_reads_why_leaves_a_note_and_exports(site, page):
    site.sign_in(page, "teacher@staff.example")
    usable(page)
    follow(page, "See your learners")
    expect(page.locator("tbody tr")).to_have_count(len(site.school.learners("group-2")))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert {MARKUP, f"'{FORMULA}"} < {row["name"] for row in csv.DictReader(file)}

    page.get_by_label("Search").fill("injected")
    follow(page, "Apply", "button")
    expect(page.locator("tbody tr")).to_have_count(1)
    follow(page, MARKUP)
    expect(page.locator("h1")).to_have_text(MARKUP)
    follow(page, "In words")
    expect(page.locator("#why [data-explanation=sentences]")).to_be_visible()
    page.get_by_label("Details").fill(MARKUP)
    page.get_by_role("button", name="Save note").click()
    expect(page.locator("#notes article")).to_contain_text(MARKUP)
    follow(page, study_school.COURSE)
    expect(page.locator("tbody tr", has_text="Contacted")).to_have_count(1)


def test_a_learner_consents_sees_their_prediction_changes_their_mind_and_signs_out(site, page):
    site.sign_in(page, site.school.learners("group-2")[0].email)
    usable(page)
    follow(page, "Yes, show me", "button")
    expect(page.get_by_role("heading", name="heading for about")).to_be_visible()
    expect(page.locator("#why [data-explanation=bars]")).to_be_visible()
    follow(page, "Stop showing me", "button")
    follow(page, "No thanks", "button")
    page.goto(site.url + site.school.link("me"))
    expect(page.locator("h1")).to_have_text("Sign in")


def test_an_administrator_adds_a_teacher_and_removes_them(site, page):
    site.sign_in(page, "administrator@staff.example")
    follow(page, "People")
    page.get_by_label("E-mail address").fill("new@staff.example")
    follow(page, "Add", "button")
    page.locator("select[name=email]").select_option("new@staff.example")
    page.locator("select[name=group]").select_option(
        f"{study_school.COURSE}, every year, group group-3"
    )
    follow(page, "Give the group", "button")
    expect(page.locator("tr", has_text="new@staff.example")).to_contain_text("group-3")
    page.get_by_text("Remove new@staff.example").click()
    follow(page, "Remove them", "button")
    expect(page.get_by_text("new@staff.example")).to_have_count(0)
