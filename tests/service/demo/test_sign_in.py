from service.app import create_app
from service.pages.links import year_link
from tests.support import study_school
from tests.support.visiting import Visitor


def test_each_role_signs_in_with_one_click_and_no_set_up_and_every_page_says_simulated(tmp_path):
    context = study_school.opened(f"sqlite:///{tmp_path / 'demo.db'}", defaults={})
    name, browser = study_school.fill(context, as_demo=True), Visitor(create_app(context))
    pages = (
        "/people",
        year_link(name, "study"),
        year_link(name, "learners"),
        year_link(name, "me"),
    )
    for role, statuses in {
        "administrator": [200, 200, 200, 403],
        "manager": [403, 200, 403, 403],
        "teacher": [403, 403, 200, 403],
        "learner": [403, 403, 403, 200],
    }.items():
        browser.send_form("/sign-in/demo", role=role)
        responses = [browser.get(page) for page in pages]
        assert [response.status_code for response in responses] == statuses
        assert all("Simulated school" in response.text for response in responses)
    browser.send_form(year_link(name, "me/consent"), answer="yes")
    assert "heading for about" in browser.get(year_link(name, "me")).text
