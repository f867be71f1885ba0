"""A tutor and an adviser go through several weeks in Chromium, on a phone."""

import csv
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from service.app import create_app
from tests.support import slow_site, visiting
from tests.support.call_school import ART, PHYSICS, CallSchool
from tests.support.process import HOST, free_port

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def school(tmp_path, monkeypatch):
    port = free_port()
    url, public_url = f"sqlite:///{tmp_path}/calls.db", f"http://{HOST}:{port}"
    school = CallSchool(url, monkeypatch, public_url=public_url).add_course().add_course(ART)
    with slow_site.serving(create_app(school.context), port, None):
        yield school


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport=PHONE)
    yield context.new_page()
    context.close()


def sign_in(page, school, email):
    page.context.clear_cookies()
    with page.expect_navigation(url=lambda url: url == f"{school.context.settings.url}/"):
        visiting.sign_in_page(page, school.context, email)
    expect(page.locator("h1")).to_have_text("Your calls this week")


def press(within, name, role="button"):
    with within.page.expect_navigation():
        within.get_by_role(role, name=name, exact=True).click()
    assert within.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def names(page, section="#calls"):
    return page.locator(f"{section} h3").all_inner_texts()


def card(page, name, section="#calls"):
    return page.locator(f"{section} > li", has=page.get_by_role("link", name=name, exact=True))


def test_a_tutor_of_two_courses_works_through_three_weeks(school, page):
    tutor = school.add_tutor("tutor", PHYSICS, ART)
    sign_in(page, school.run(3), tutor)
    page.get_by_label("time for each week").fill("5")
    press(page.locator("main"), "Set the number")
    expect(page.locator(".lead")).to_contain_text("5 calls to make. About")
    reached, unanswered, mistaken, promised, _ = first = names(page)

    card(page, reached).get_by_label("Note").fill("Was ill")
    card(page, reached).get_by_label("Note").press("Enter")  # records nothing
    expect(page.locator(".call.done")).to_have_count(0)
    press(card(page, reached), "Reached")
    press(card(page, unanswered), "No answer")
    press(card(page, mistaken), "Not needed")
    card(page, mistaken).get_by_text("Undo").first.click()
    press(card(page, mistaken), "Undo the entry")
    due = (school.now + timedelta(weeks=2)).date()
    card(page, promised).get_by_label("Follow up on").fill(due.isoformat())
    press(card(page, promised), "Reached")
    expect(page.locator(".lead")).to_contain_text("2 calls to make, and 3 done")
    expect(card(page, reached)).to_contain_text("Was ill")
    assert names(page) == first and not names(page, "#follow-ups")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["rank"]]
    assert [row["name"] for row in rows] == first and all(row["reason"] for row in rows)
    assert [row["outcome"] for row in rows] == ["reached", "no_answer", "", "reached", ""]
    assert rows[3]["follow_up"] == due.isoformat()
    gone = names(page, "#long-gone [data-kind=gone]")

    sign_in(page, school.run(4), tutor)
    assert names(page)[0] == unanswered and not {reached, promised} & set(names(page))
    expect(card(page, unanswered)).to_contain_text("Last time: No answer")
    assert names(page, "#follow-ups") == [promised]
    press(card(page, unanswered), "Reached")
    gone += names(page, "#long-gone [data-kind=gone]")

    sign_in(page, school.run(5), tutor)
    assert not {reached, unanswered, promised} & set(names(page))
    expect(card(page, promised, "#follow-ups")).to_contain_text("Due today")
    press(card(page, promised, "#follow-ups"), "Reached")
    assert (names(page, "#follow-ups"), names(page, "#recorded")) == ([], [promised])
    gone += names(page, "#long-gone [data-kind=gone]")
    assert gone and len(set(gone)) == len(gone)


def test_an_adviser_follows_a_learner_across_courses_and_the_teacher_sees_only_that(school, page):
    teacher = school.add_tutor("teacher", PHYSICS, calls=4)
    school.add_tutor("artist", ART, calls=0)
    who = school.run(3).entries(caller=teacher)[0].who
    adviser = school.add_adviser("adviser", [who.learner], calls=1)
    main = page.locator("main")

    sign_in(page, school, teacher)
    card(page, who.name).get_by_label("Note").fill("Left a message")
    press(card(page, who.name), "No answer")

    sign_in(page, school.run(4), adviser)
    press(page.locator("header"), "Your learners", "link")
    press(main, who.name, "link")
    expect(page.locator(".course")).to_have_count(2)
    expect(main).to_contain_text(f"on the list of {teacher} this week")
    expect(page.locator("#contacts")).to_contain_text("Left a message")
    page.get_by_label("Details").fill("Money worries")
    page.get_by_label("Follow up on").fill((school.now + timedelta(weeks=1)).date().isoformat())
    press(main, "Save contact")
    expect(page.locator("#contacts article")).to_have_count(2)

    sign_in(page, school, teacher)
    expect(card(page, who.name)).to_contain_text("Someone else has recently been in touch")
    expect(card(page, who.name).get_by_role("button")).to_have_count(0)
    seen = page.content()
    press(card(page, who.name), who.name, "link")
    expect(page.locator("#notes")).to_contain_text("Someone else has recently been in touch")
    assert not any(secret in seen + page.content() for secret in ("Money", adviser))

    sign_in(page, school.run(5), teacher)
    assert who.name not in names(page) + names(page, "#follow-ups")
    sign_in(page, school, adviser)
    expect(card(page, who.name, "#follow-ups")).to_contain_text("Money worries")
    press(card(page, who.name, "#follow-ups"), "Reached")
    assert not names(page, "#follow-ups")
