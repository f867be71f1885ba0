import csv
import html
import io
import re

import pytest

from service.pages.links import learner_link
from service.pages.teacher import class_list
from tests.support import facts_course, page_school
from tests.support.page_school import FORMULA, MARKUP
from tests.support.study_school import WEEK
from trustcast.store.runs import results


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


def listed(page):
    return re.findall(r'<th scope="row"><a href="[^"]*/learners/([^"?]+)', page.text)


def exported(client, school, **query):
    text = client.get(school.link("learners.csv", **query)).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def sheet(school, week=WEEK):
    with school.context.store.read() as db:
        return results.sheet(db, school.name, week).set_index("learner")


def test_the_pages_of_the_list_hold_each_learner_once_with_the_most_at_risk_first(school):
    client, address, shown = school.visit("head"), school.link("learners"), []
    while address:
        page = client.get(address)
        assert len(listed(page)) <= class_list.PAGE
        shown += listed(page)
        following = re.search(r'rel="next" href="([^"]+)"', page.text)
        address = following and html.unescape(following[1])
    assert sorted(shown) == [row.learner for row in school.learners()]
    predicted = sheet(school).reindex(shown)
    places = predicted.predicted.map({"high_risk": 0, "medium_risk": 1, "success": 2})
    order = list(zip(places, predicted.grade, strict=True))
    assert len(shown) > class_list.PAGE and order == sorted(order)
    assert listed(client.get(school.link("learners", page=99)))[-1] == shown[-1]


def test_the_export_has_each_learners_figures_change_and_strongest_reason(school):
    now, before = sheet(school), sheet(school, WEEK - 1)
    rows = exported(school.visit("teacher"), school)
    assert {row["learner"] for row in rows} == {row.learner for row in school.learners("group-2")}
    for row in rows:
        predicted = now.loc[row["learner"]]
        change = predicted.grade - before.grade[row["learner"]]
        assert (row["predicted"], row["week"]) == (predicted.predicted, str(WEEK))
        figures = [float(row[name]) for name in ("grade", "trust", "change")]
        assert figures == pytest.approx([predicted.grade, predicted.trust, change], abs=1e-3)
        if (lowest := predicted.filter(like="why_").drop("why_base").min()) < -1:
            points = [float(row[f"reason_{n}_points"] or 0) for n in (1, 2)]
            assert any(abs(each - lowest) < 0.15 for each in points) or min(points) > -lowest


def test_the_export_has_the_reasons_that_the_list_shows_and_no_others(school):
    client = school.visit("teacher")
    page, rows = client.get(school.link("learners")), exported(client, school)
    cells = re.findall(r'(?s)<td class="wide reasons">(.*?)</td>', page.text)
    shown = {
        learner: [
            facts_course.text(each).casefold() for each in re.findall("(?s)<div>(.*?)</div>", cell)
        ]
        for learner, cell in zip(listed(page), cells, strict=True)
    }

    def worded(row, n):
        points, value = float(row[f"reason_{n}_points"]), row[f"reason_{n}_value"]
        reason = f"{points:+.1f} {row[f'reason_{n}']}".replace("-", "−", points < 0)
        return (f"{reason} : {value}" if value else reason).casefold()

    assert shown == {
        row["learner"]: [worded(row, n) for n in (1, 2) if row[f"reason_{n}"]] for row in rows
    }
    assert sum(map(len, shown.values())) > len(rows)


@pytest.mark.parametrize("column", ["grade", "trust", "change"])
def test_the_list_can_be_ordered_either_way(school, column):
    client = school.visit("head")
    for reverse in (False, True):
        rows = exported(client, school, sort=column, reverse=reverse)
        figures = [float(row[column]) for row in rows if row[column]]
        assert len(figures) > 50 and figures == sorted(figures, reverse=reverse)


def test_filters_narrow_the_list_and_never_widen_it(school):
    head, teacher = school.visit("head"), school.visit("teacher")
    rows = exported(head, school, group="group-3", predicted="success")
    assert {(row["group"], row["predicted"]) for row in rows} == {("group-3", "success")}
    assert exported(teacher, school, group="group-3") == []
    others = school.learners("group-3")[0]
    nothing = teacher.get(school.link("learners", search=others.learner))
    assert listed(nothing) == [] and "No learner matches" in nothing.text


def test_a_search_minds_neither_case_accents_nor_word_order(school):
    learner, client = school.learners("group-2")[3], school.visit("teacher")
    school.add_event("enrolment", learner, name="Zoë (Zed) Émond")
    for words in ("emond ZOE", "(zed", learner.email):
        assert listed(client.get(school.link("learners", search=words))) == [learner.learner]
    by_name = listed(client.get(school.link("learners", sort="name", reverse=True)))
    assert by_name[0] == learner.learner


def test_a_learner_who_withdraws_or_changes_group_is_off_the_list(school):
    (leaver, mover, *rest), client = school.learners("group-2"), school.visit("teacher")
    school.add_event("withdrawal", leaver)
    school.add_event("enrolment", mover, group="group-3")
    assert set(listed(client.get(school.link("learners")))) == {row.learner for row in rest}
    for gone in (leaver, mover):
        assert client.get(learner_link(school.name, gone.learner)).status_code == 404
    assert mover.learner in listed(school.visit("colleague").get(school.link("learners")))


def test_a_group_of_three_gets_no_totals(school):
    small, large = (school.visit(who).get(school.link("learners")) for who in ("tutor", "teacher"))
    assert 0 < len(listed(small)) <= 3
    assert "are withheld" in small.text and not re.search(r"of your \d", small.text)
    assert f"of your {len(listed(large))} learners" in large.text


def test_a_note_shows_on_the_list_and_only_its_author_can_delete_it(school):
    learner = school.learners("group-2")[0].learner
    teacher, head = school.visit("teacher"), school.visit("head")
    teacher.send_form(
        learner_link(school.name, learner) + "/notes", kind="contacted", text="Phoned"
    )
    teacher.send_form(learner_link(school.name, learner) + "/notes", kind="not_at_risk")
    assert listed(head.get(school.link("learners", note="not_at_risk"))) == [learner]
    assert learner not in listed(teacher.get(school.link("learners", note="none")))

    remove = learner_link(school.name, learner) + "/notes/remove"
    assert head.send_form(remove, note=2, confirm="yes").status_code == 403
    assert teacher.send_form(remove, note=2).status_code == 400
    for _ in range(2):
        assert teacher.send_form(remove, note=2, confirm="yes").status_code == 303
    assert [row["note_text"] for row in exported(head, school, note="contacted")] == ["Phoned"]


@pytest.mark.parametrize(("text", "words"), [(" ", "needs some words"), ("a" * 2001, "at most")])
def test_an_empty_or_long_remark_is_refused_in_words(school, text, words):
    address = learner_link(school.name, school.learners("group-2")[0].learner) + "/notes"
    response = school.visit("teacher").send_form(address, kind="remark", text=text)
    assert response.status_code == 400 and words in response.text


def test_a_learners_page_has_every_week_and_only_their_own_marks(school):
    learner = school.learners("group-2")[0]
    school.add_event("assessment", assessment="x", title="Essay", weight=1, due_day=3)
    school.add_event("mark", school.learners("group-2")[1], assessment="x", score=5, out_of=20)
    page = school.visit("teacher").get(learner_link(school.name, learner.learner)).text
    weeks = re.findall(r'<th scope="row">(\d+) .*?class="number">([\d.]+)<', page, re.S)
    predicted = {
        week: sheet(school, week).grade.get(learner.learner) for week in range(1, WEEK + 1)
    }
    assert dict(weeks) == {
        str(w): f"{grade:.1f}" for w, grade in predicted.items() if grade is not None
    }
    assert 'data-explanation="bars"' in page
    assert re.search(r"Essay</th>.*?(Overdue|<strong>)", page, re.S)[1] == "Overdue"


def test_markup_and_formulas_stay_text(school):
    (first, second, *_), client = school.learners("group-2"), school.visit("head")
    school.add_event("enrolment", first, name=MARKUP, group=MARKUP)
    school.add_event("enrolment", second, name=FORMULA, group=FORMULA)
    for learner, text in ((first, MARKUP), (second, FORMULA)):
        address = learner_link(school.name, learner.learner) + "/notes"
        client.send_form(address, kind="remark", text=text)
    addresses = [school.link("learners", search=MARKUP), learner_link(school.name, first.learner)]
    for page in [*map(client.get, addresses), school.consenting(first).get(school.link("me"))]:
        assert "<img src=x" not in page.text and MARKUP in html.unescape(page.text)
    (row,) = exported(client, school, group=FORMULA)
    assert row["name"] == row["group"] == row["note_text"] == f"'{FORMULA}"
