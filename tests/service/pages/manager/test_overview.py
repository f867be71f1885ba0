"""The overview: a manager's weeks in Chromium, a large school, and one printed sheet."""

import re
from datetime import date, timedelta

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from jobs.notifications.notify import MailConfig
from jobs.weekly.programs import Pooling
from service import tasks
from service.app import create_app
from service.pages.links import year_link
from tests.support import axe, slow_site, visiting
from tests.support.call_school import ART, PHYSICS, START, CallSchool
from tests.support.contacting import contact_some, copy_course
from tests.support.process import HOST, free_port
from trustcast.programs.options import SCHOOL
from trustcast.store import tables
from trustcast.store.programs import results
from trustcast.store.programs.outlook import outlooks

LONG = " with a name that goes on and on, far longer than any column is wide"
PROGRAMS = {f"Faculté {n:02}{LONG}": {"courses": [f"f{n:02}-*"]} for n in range(14)}

# Adds all that a sheet can also hold: an alert, a long tile, and the realised view's rows.
FULLEST = """() => {
  const words = (count) => "many words ".repeat(count);
  const alert = `<div class="notice"><p>${words(24)}`;
  document.querySelector("h1").insertAdjacentHTML("afterend", alert);
  document.querySelector("[data-summary] dd").insertAdjacentHTML("beforeend", `<small>${words(6)}`);
  const rows = document.querySelector(".strata tbody");
  while (rows.children.length < 6) rows.append(rows.children[0].cloneNode(true));
}"""


@pytest.fixture
def page(browser):
    context = browser.new_context()
    yield context.new_page()
    context.close()


def open_school(tmp_path, monkeypatch, programs):
    port = free_port()
    settings = {"public_url": f"http://{HOST}:{port}", "programs": programs}
    school = CallSchool(f"sqlite:///{tmp_path}/school.db", monkeypatch, **settings)
    school.manager = visiting.add_user(school.context, "m@staff.example", "manager")
    return school, slow_site.serving(create_app(school.context), port, None)


def look(page, school):
    page.context.clear_cookies()
    with page.expect_navigation(url=lambda url: url == f"{school.context.settings.url}/"):
        visiting.sign_in_page(page, school.context, school.manager)


def sheets(page):
    pdfs = (page.pdf(format=paper) for paper in ("A4", "Letter"))
    return [len(re.findall(rb"/Type\s*/Page\b", pdf)) for pdf in pdfs]


def tick(school, week, day=0):
    school.set_clock(week, day)
    tasks.run_due(school.context, school.now)
    return school


def test_a_manager_follows_the_school_through_several_weeks(tmp_path, monkeypatch, page):
    school, serving = open_school(tmp_path, monkeypatch, {"arts": {"courses": ["art"]}})
    school.add_course().add_course(ART, prefix="a")
    school.add_tutor("physicist", PHYSICS, calls=12)
    school.add_tutor("artist", ART, calls=12)
    summary = page.locator("[data-summary]")
    with serving:
        look(page, tick(school, 3))
        expect(page.locator("h1")).to_have_text("How are we doing?")
        expect(summary.locator("[data-reached=this_week]")).to_have_text("0 of 24")
        expect(page.locator("#contacts")).to_have_count(0)

        for entry in school.entries()[:3]:
            school.record(entry, "contacted")
        look(page, tick(school, 3, day=1))
        expect(summary).to_contain_text("24 listed, number reached withheld")

        for entry in school.entries():
            if entry.outcome is None:
                school.record(entry, "contacted")
        look(page, tick(school, 3, day=2))
        expect(summary.locator("[data-reached=this_week]")).to_have_text("24 of 24")

        look(page, tick(school, 6))
        with school.store.read() as db:
            outlook = outlooks(db)["school"]
        live, trend = outlook.state.figure("live", "not_pass"), outlook.trends["not_pass"]
        expected = summary.locator("[data-scope=not_pass]")
        expect(expected).to_contain_text(f"{live.n:.0f} ({live.n_low:.0f} to {live.n_high:.0f})")
        expect(expected).to_contain_text(re.compile(rf"{live.n / live.learners:.0%}, .* on.20.Sep"))
        assert len(trend.weeks) == 6
        expect(summary.locator("[data-reached=earlier]")).to_have_text("24 of 24")
        expect(page.locator("[data-stratum]")).to_have_count(4)
        revised = page.locator("[data-stratum=contacted][data-stratum-view=revised]")
        expect(revised).to_contain_text("Contacted: 24")
        expect(page.locator("#contacts")).to_contain_text("does not show what calling achieves")
        assert sheets(page) == [1, 1]

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name="arts", exact=True).click()
        expect(page.locator("h1")).to_have_text("How is arts doing?")
        expect(page.locator(".courses tbody tr")).to_have_count(1)
        page.get_by_role("link", name="art 2026").click()
        expect(page.locator("#contacts")).to_contain_text("Reached on earlier lists: 12 of 12")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def grow(school, courses):
    """Copies of one course, spread over the PROGRAMS. The last has an alert."""
    names = [f"f{n % len(PROGRAMS):02}-{n:04}{LONG}" for n in courses]
    copy_course(school.store, PHYSICS.course, names)
    gap = {"kind": "data_gap", "scope": "marks", "state": "firing", "message": "", "facts": {}}
    with school.store.write() as db:
        db.execute(sa.insert(tables.alerts).values(course=names[-1], year="2026", week=5, **gap))
    settings = school.context.settings
    mail = MailConfig(by_email=False)
    Pooling(school.store, settings.every_program, settings.options, mail, school.now).refresh()
    return names[-1]


def queries(school, client):
    statements = []
    sa.event.listen(school.store.engine, "before_cursor_execute", lambda *x: statements.append(x))
    assert client.get("/").status_code == 200
    return len(statements)


def test_a_large_school_is_paged_searched_and_printed_on_one_sheet(tmp_path, monkeypatch, page):
    school, serving = open_school(tmp_path, monkeypatch, PROGRAMS)
    tick(school.add_course(), 5)
    contact_some(school.context, PHYSICS, every=2)
    client = visiting.signed_in(create_app(school.context), school.manager)
    first = grow(school, range(2))
    few = queries(school, client)
    second = grow(school, range(2, 30))
    assert queries(school, client) == few
    assert client.get("/?program=none").status_code == 404
    assert year_link(PHYSICS) in client.get("/?search=PHYSICS+2026&page=99").text

    rows = page.locator(".courses tbody tr")
    with serving:
        look(page, school)
        expect(page.locator(".lead")).to_contain_text("2 of 31 courses have an alert")
        assert set(rows.locator("th a").all_inner_texts()[:2]) == {
            f"{first} 2026",
            f"{second} 2026",
        }
        expect(rows.first.get_by_role("link", name="Needs an answer")).to_have_attribute(
            "href", "/alerts"
        )
        expect(page.locator("[data-program]").first).to_contain_text("2 in doubt")
        assert (rows.count(), page.locator("[data-program]").count()) == (25, 12)
        page.evaluate(FULLEST)
        assert sheets(page) == [1, 1]

        page.get_by_role("link", name="Next courses").click()
        expect(rows).to_have_count(6)
        page.get_by_role("link", name="Next programs").click()
        expect(page.locator("[data-program]")).to_have_count(2)
        expect(rows).to_have_count(6)
        page.get_by_role("link", name="Previous courses").click()
        expect(rows).to_have_count(25)
        assert sheets(page) == [1, 1]

        page.get_by_label("Search").fill("07 faculte")
        page.get_by_label("Search").press("Enter")
        expect(page.locator("[data-program]")).to_have_count(1)
        expect(rows).to_have_count(0)
        page.get_by_role("link", name="Show all").click()
        expect(rows).to_have_count(25)
        assert axe.serious_faults(page) == []


def test_once_the_courses_have_closed_it_says_so_first_and_shows_no_estimate(tmp_path, monkeypatch):
    school = CallSchool(f"sqlite:///{tmp_path}/school.db", monkeypatch).add_course()
    contact_some(tick(school, 1).context, PHYSICS, every=2)
    manager = visiting.add_user(school.context, "m@staff.example", "manager")
    tick(school, 24)
    shown = visiting.signed_in(create_app(school.context), manager).get("/").text
    assert shown.index("No course is running") < shown.index("The contacted and the others")
    assert set(re.findall(r'data-stratum-view="(\w+)"', shown)) == {"realised"}
    week = date.fromisoformat(re.search(r'data-year-end="([\d-]+)"', shown)[1])
    with school.store.read() as db:
        (realised,) = results.figures(db, SCHOOL, "realised", week, scope="not_pass")
    assert week == (START + timedelta(weeks=7, days=-1)).date()
    assert f"data-not-passed>{realised.n:.0f}<" in shown
    assert "That week, we expected" in shown
