"""Chromium, a certified OpenID provider and an LTI platform, each on a site of its own."""

import pytest
from playwright.sync_api import expect

from service.sso import remote
from tests.support import axe, page_school, slow_site, visiting
from tests.support.lti_platform import INSTRUCTOR, LEARNER, Platform
from tests.support.openid_server import CLIENT, OpenIdProvider
from tests.support.process import HOST, free_port
from tests.support.servers import or_skip
from trustcast.store.auth import platform_courses
from trustcast.store.auth.platform_courses import Registration

PORT = free_port()
URL = f"http://{HOST}:{PORT}"
MIA = {"email": "mia@school.example", "email_verified": True, "name": "Mia Roux"}
SETS_A_COOKIE = """() => {
  document.cookie = "probe=1; SameSite=None; Secure";
  return document.cookie.includes("probe");
}"""


@pytest.fixture(scope="module")
def provider():
    with or_skip(OpenIdProvider, URL) as server:
        yield server


@pytest.fixture(scope="module")
def platform():
    served = Platform(URL)
    with slow_site.serving(served.app, served.port):
        yield served


@pytest.fixture(scope="module")
def school(provider, platform, tmp_path_factory):
    roles = {"roles_claim": "realm_access.roles", "roles": {"manager": ["deans"]}}
    school = page_school.opened(
        tmp_path_factory,
        public_url=URL,
        access={"email_links": False},
        openid={"issuer": provider.issuer} | CLIENT | roles,
        lti={"lms": platform.settings | {"learner_id": "sub"}},
    )
    with school.context.store.write() as db:
        platform_courses.link(db, Registration(platform.url, "tool"), "c1", school.name)
    with slow_site.serving(school.app, PORT):
        yield school


@pytest.fixture
def page(full_browser):
    with full_browser.new_context() as context:
        yield context.new_page()


def test_a_manager_signs_in_at_a_real_provider_and_again_after_it_changes_its_key(
    school, provider, page, monkeypatch
):
    def sign_in(link):
        page.goto(URL + school.link())
        assert not axe.serious_faults(page)
        page.get_by_role("link", name=link).click()
        page.get_by_label("Account").fill("mia")
        page.get_by_role("button", name="Go").click()

    provider.set(accounts={"mia": MIA | {"realm_access": {"roles": ["deans"]}}})
    sign_in("Sign in with your school account")
    expect(page).to_have_url(URL + school.link())
    expect(page.get_by_role("banner")).to_contain_text("Mia Roux")
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()

    monkeypatch.setattr(remote, "RETRY_SECONDS", 0)
    provider.new_key()
    provider.set(accounts={"mia": MIA})
    provider.restart()
    sign_in("Use another account")
    expect(page.get_by_text("Nothing here has been opened to mia@school.example")).to_be_visible()
    assert not axe.serious_faults(page)


def test_a_learner_launches_from_a_frame_into_a_new_window(school, platform, page):
    own = school.learners("group-2")[0]
    platform.user = {"sub": own.learner, "roles": LEARNER}
    page.goto(f"{platform.url}/course?target=frame")
    button = page.frame_locator("iframe").get_by_role("link", name="Open in a new window")
    expect(button).to_be_visible()
    assert not page.frame("frame").evaluate(SETS_A_COOKIE), "third-party cookies are not blocked"
    with page.context.expect_page() as opened:
        button.click()
    window = opened.value
    expect(window).to_have_url(URL + school.link("me"))
    window.get_by_role("button", name="Yes, show me my prediction").click()
    expect(window.get_by_text("Stop showing me")).to_be_visible()
    with window.expect_navigation():
        window.get_by_role("button", name="Sign out").click()
    window.goto(URL + school.link("me"))
    expect(window.get_by_role("heading", name="Sign in")).to_be_visible()


def test_an_instructor_launches_straight_in_and_the_other_session_lives_on(school, platform, page):
    visiting.sign_in_page(page, school.context, "administrator@staff.example")
    platform.user = {"sub": "1", "roles": INSTRUCTOR, "name": "Ida Berg"}
    page.goto(f"{platform.url}/course?target=_self")
    expect(page).to_have_url(URL + school.link("calls"))
    expect(page.get_by_role("banner")).to_contain_text("Ida Berg")
    assert not axe.serious_faults(page)
    page.goto(f"{URL}/people")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
