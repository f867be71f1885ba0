"""A manager answers a fault that hits every course, over two weeks."""

from playwright.sync_api import expect

from tests.support import slow_site, visiting
from tests.support.alert_school import MANAGER, WEEK, AlertSchool, text
from tests.support.process import HOST, free_port


def test_a_manager_acknowledges_then_mutes_and_is_told_again(
    browser, tmp_path_factory, smtp, monkeypatch
):
    url = f"http://{HOST}:{(port := free_port())}"
    school = AlertSchool.copy("courses", tmp_path_factory, smtp, monkeypatch, public_url=url)
    visiting.add_user(school.context, MANAGER, "manager")
    with slow_site.serving(school.app, port), browser.new_context() as window:
        page = window.new_page()
        visiting.sign_in_page(page, school.context, MANAGER)
        page.get_by_role("link", name="Alerts").click()
        expect(page.get_by_text("1 fault needs an answer")).to_be_visible()
        card = page.locator("section.card", has_text="3 courses")
        card.get_by_text("Acknowledge or mute").click()
        card.get_by_label("c2 2026").uncheck()
        card.get_by_label("Comment").fill("IT is mending the <export>")
        card.get_by_role("button", name="Acknowledge").click()
        expect(card.locator("article")).to_contain_text("IT is mending the <export>")
        expect(card.locator("p", has_text="Not answered")).to_contain_text("c2 2026")

        card.get_by_role("link", name="c2 2026").last.click()
        page.get_by_text("Acknowledge or mute").click()
        page.get_by_label("Comment").fill("Marked out of 20 until Friday")
        page.get_by_role("button", name="Mute", exact=True).click()
        expect(page.get_by_text("Choose the day until which")).to_be_visible()
        page.goto(f"{url}/courses/c2/2026")
        expect(page.get_by_label("Comment")).to_be_visible()
        page.get_by_label("Mute until").fill("2026-11-20")
        page.get_by_role("button", name="Mute", exact=True).click()
        expect(page.locator("#answers")).to_contain_text("Muted until 20 Nov 2026")
        expect(page.locator("#answers article")).to_contain_text("Marked out of 20 until Friday")
        expect(page.get_by_text("trust figures are doubtful")).to_be_visible()

        school.wait(WEEK)
        (mail,) = school.tick()
        assert "c2 2026" in mail["Subject"] and "The mute has ended" in text(mail)
        visiting.sign_in_page(page, school.context, MANAGER)
        page.get_by_role("link", name="Alerts").click()
        expect(card).to_contain_text("Mute ended on 20 Nov 2026")
        expect(card).to_contain_text("IT is mending the <export>")
