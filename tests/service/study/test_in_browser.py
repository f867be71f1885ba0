"""A whole study in Chromium, as a visitor to the demo takes it, and then its report."""

import os
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

from service import explanations
from service.pages.links import year_link
from tests.support import present, study_school
from tests.support.trustcast_server import COMMAND, Trustcast

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def demo(tmp_path):
    url = f"sqlite:///{tmp_path / 'demo.db'}"
    name = study_school.fill(study_school.opened(url), as_demo=True)
    variables = {"TRUSTCAST_DATABASE_URL": url, "TRUSTCAST_NOW": present.NOW.isoformat()}
    with Trustcast(["serve", "--web-only"], variables) as server:
        yield f"http://{server.address}", name, variables


def visit(browser, url, role, faults):
    page = browser.new_context(viewport=PHONE).new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.goto(url + "/sign-in")
    page.click(f"button[value={role}]")
    return page


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def answer_by_keyboard(page):
    """The second answer to every statement, and then the first button."""
    statements = page.locator("fieldset").count()
    page.locator("input[type=radio]").first.focus()
    for _ in range(statements):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Tab")
        if page.locator("a.again:focus").count():
            page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return statements


def test_a_study_is_started_taken_closed_and_reported(browser, demo, tmp_path):
    (url, name, variables), faults = demo, []
    manager = visit(browser, url, "manager", faults)
    assert "This school is simulated" in manager.request.get(url + year_link(name, "report")).text()
    manager.goto(url + year_link(name))
    manager.get_by_role("link", name="Trust study").click()
    manager.get_by_label("The school has approved").check()
    manager.get_by_role("button", name="Start the study").click()

    learner = visit(browser, url, "learner", faults)
    learner.goto(url + year_link(name, "me"))
    learner.get_by_role("button", name="Yes").click()
    learner.get_by_role("link", name="Read about the study").click()
    learner.get_by_label("I agree to take part").check()
    learner.get_by_role("button", name="Take part").click()
    seen = []
    for step in range(1, 10):
        expect(learner.get_by_text(f"Screen {step} of 10")).to_be_visible()
        seen.append(learner.locator("figure.explanation").get_attribute("data-explanation"))
        assert fits(learner), seen[-1]
        if step == 3:
            learner.get_by_role("radio", name="1 Strongly disagree").first.check()
            learner.get_by_role("button", name="Save and stop").click()
            learner.get_by_role("link", name="Back to my page").click()
            learner.get_by_role("link", name="Back to the study").click()
            learner.get_by_role("link", name="Carry on").click()
            expect(learner.get_by_role("radio").first).to_be_checked()
        assert answer_by_keyboard(learner) == 20
    assert answer_by_keyboard(learner) == 10
    expect(learner.get_by_role("heading", name="Thank you")).to_be_visible()
    assert set(seen[6:]) == {"accuracy", "range", "confusion"} and set(seen) == set(
        explanations.ALL
    )

    manager.reload()
    expect(manager.get_by_text("1 finished")).to_be_visible()
    manager.get_by_role("button", name="Add simulated answers").click()
    manager.get_by_text("Close this study").click()
    manager.get_by_role("button", name="Close it now").click()
    manager.get_by_role("link", name="Read the report").click()
    expect(manager.get_by_text("Simulated answers.")).to_be_visible()
    expect(manager.get_by_text("“Bars” came first").first).to_be_visible()

    command = [COMMAND, "study", "report", "--out", tmp_path, "--seconds-per-item", "0"]
    subprocess.run(command, env=os.environ | variables, check=True)
    rows = pd.read_csv(tmp_path / "answers.csv")
    twos = rows.filter(regex=r"_\d+$").fillna(2).eq(2).all(axis=1)
    (theirs,) = (each for _, each in rows[twos].groupby("participant") if len(each) == 10)
    assert theirs.screen.tolist() == [*seen, "usability"] and theirs.left_out.isna().all()

    manager.context.set_offline(True)
    manager.goto((tmp_path / "report.html").as_uri())
    expect(manager.get_by_role("heading", name=study_school.COURSE)).to_be_visible()
    assert fits(manager) and manager.locator(".dots circle").first.is_visible()
    assert faults == []
