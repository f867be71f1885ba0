import pytest
from bs4 import BeautifulSoup

from tests.support import page_school

NAMES = ["Siobhán O’Neill", "Søren Bjørn", "Łukasz Żak", "Jean-Luc D'Arcy", "Ada Weiß", "Ada Weiß"]


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    school = page_school.opened(tmp_path_factory)
    for learner, name in zip(school.learners("group-2"), NAMES, strict=False):
        school.add_event("enrolment", learner, name=name)
    return school


@pytest.fixture(scope="module")
def teacher(school):
    return school.visit("teacher")


def opened(client, address):
    return BeautifulSoup(client.get(address).text, "html.parser")


def names(page):
    return [link.text for link in page.select("tbody th a")]


@pytest.mark.parametrize(
    ("name", "searches"),
    [
        (NAMES[0], ["o'neill", "O’Neill", "oneill", "O'Neill, Siobhan", "Siobha\u0301n"]),
        (NAMES[1], ["soren", "SØREN", "Bjorn,Soren"]),
        (NAMES[2], ["lukasz", "Żak, Łukasz"]),
        (NAMES[3], ["d’arcy", "jean luc", "Jean\u2011Luc"]),
    ],
)
def test_a_name_is_found_however_it_is_typed(school, teacher, name, searches):
    for search in searches:
        assert names(opened(teacher, school.link("learners", search=search))) == [name], search


def test_namesakes_are_shown_with_their_ids(school, teacher):
    cells = opened(teacher, school.link("learners", search="weiss")).select("tbody th")
    assert {cell.small.text for cell in cells} == {
        e.learner for e in school.learners("group-2")[4:6]
    }


def test_a_remark_leaves_a_learner_contacted_and_a_verdict_does_not(school, teacher):
    notes = school.link(f"learners/{school.learners('group-2')[1].learner}/notes")
    for kind, contacted in [("contacted", 1), ("remark", 1), ("not_at_risk", 0), ("remark", 0)]:
        teacher.send_form(notes, kind=kind, text="Rang")
        page = opened(teacher, school.link("learners", note="contacted"))
        assert names(page) == [NAMES[1]] * contacted
        assert [tag.text for tag in page.select("tbody .tag")] == ["Contacted"] * contacted


def test_apply_keeps_a_reversed_order(school, teacher):
    page = opened(teacher, school.link("learners", sort="name", reverse=True))
    chosen = page.select(".filters [checked], .filters [selected]")
    sent = {each.get("name") or each.parent["name"]: each["value"] for each in chosen}
    assert names(opened(teacher, school.link("learners", **sent))) == names(page)
    assert names(page)[0] == NAMES[1]


def test_the_breadcrumb_keeps_the_filter_through_an_explanation_and_a_note(school, teacher):
    filtered = school.link("learners", search="Żak, Ł", sort="name", reverse=True)
    address = opened(teacher, filtered).select_one("tbody th a")["href"]
    other = opened(teacher, address).select("nav.explanations a")[-1]["href"]
    form = opened(teacher, address.partition("?")[0] + other).select_one("#notes form")
    view = form.select_one("[name=view]")["value"]
    saved = teacher.send_form(form["action"], kind="not_at_risk", view=view)
    assert opened(teacher, saved.headers["location"]).select(".crumbs a")[-1]["href"] == filtered
