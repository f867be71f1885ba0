import csv
import html
import io
import re

import pytest

from service.pages.links import learner_link
from service.presentation import wording
from tests.support import page_school
from tests.support.study_school import WEEK
from trustcast.store.runs import results, risks


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


@pytest.fixture(scope="module")
def sheet(school):
    with school.context.store.read() as db:
        return results.sheet(db, school.name, WEEK).set_index("learner")


def prose(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def exported(school, **query):
    text = school.visit("head").get(school.link("learners.csv", **query)).content
    return [row for row in csv.DictReader(io.StringIO(text.decode("utf-8-sig"))) if row["grade"]]


@pytest.mark.parametrize("risk", ["not_pass", "leave"])
def test_the_list_and_its_csv_can_put_the_highest_risk_first(school, sheet, risk):
    rows = exported(school, sort=risk)
    stored = sheet[f"risk_{risk}"].reindex([row["learner"] for row in rows])
    assert stored.is_monotonic_decreasing and rows[0][f"{risk}_reason"]
    assert [float(row[f"risk_{risk}"]) for row in rows] == pytest.approx(stored.tolist(), abs=1e-3)
    page = school.visit("head").get(school.link("learners", sort=risk))
    assert re.search(r'/learners/([^"?]+)', page.text)[1] == stored.index[0]
    assert f"Expect about {sheet.risk_not_pass[stored.index].sum():.0f} not to pass" in prose(page)


def test_a_learners_details_give_both_risks_with_rank_and_reasons(school, sheet):
    first = exported(school, sort="leave")[0]
    text = prose(school.visit("head").get(learner_link(school.name, first["learner"])))
    risk = wording.percent(sheet.risk_not_pass[first["learner"]])
    assert f"Risk of not passing {risk}" in text and "by the official result" in text
    assert f"{wording.ordinal(int(first['leave_rank']))} of {len(sheet)}" in text
    assert f"Raised by: {wording.sentence(first['leave_reason'])}" in text


def test_a_learner_is_not_shown_their_rank_for_leaving(school):
    page = school.consenting(school.learners("group-2")[0]).get(school.link("me"))
    assert "heading for" in page.text and "leaving" not in page.text


@pytest.mark.parametrize("where", ["overview", "course"])
def test_a_manager_sees_the_count_with_its_range_and_no_count_of_a_few(school, where):
    with school.context.store.read() as db:
        live = risks.table(db, school.name).query("view == 'live' and week == @WEEK")
    not_pass, leave = (live[live.scope == name].iloc[0] for name in ("not_pass", "leave"))
    assert leave.n < 10 <= not_pass.n
    page = school.visit("manager").get("/" if where == "overview" else school.link())
    counts = re.findall(r'data-risk="(\w+)" data-view="live" data-week="\d+">(\d+)', page.text)
    assert counts == [("not_pass", f"{not_pass.n:.0f}")]
    assert re.search(f"{not_pass.n_low:.0f} (to|and) {not_pass.n_high:.0f}", page.text)
    assert "withheld" in page.text.lower()
