"""One figure has one value, one view and one doubt, wherever it is shown."""

import csv
import html
import json
import re
from collections import defaultdict

import pytest
from prometheus_client.parser import text_string_to_metric_families

from jobs import facts
from service import tasks
from service.app import create_app
from service.pages.links import learner_link, year_link
from service.presentation import wording
from tests.support import visiting
from tests.support.page_figures import marked_figures
from tests.support.running import TOKEN, context_of
from tests.support.small_school import CLOSED, NOW, add_course, at
from trustcast.events.batch import YearId

COURSES = {
    "sound": {"learners": 200, "week": 6},
    "broken": {"learners": 200, "week": 6, "fault": "wrong_scale"},
    "closed": {"learners": 200, "week": CLOSED},
}
METRICS = {"trust_level": "level", "accuracy": "accuracy", "precision": "precision"}


@pytest.fixture(scope="module", autouse=True)
def clock():
    with at():
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory, clock):
    context = context_of(f"sqlite:///{tmp_path_factory.mktemp('figures')}/trustcast.db")
    for course, settings in COURSES.items():
        add_course(context, course, **settings)
    tasks.run_due(context, NOW)
    facts.refresh(context.store, context.settings.options)
    email = visiting.add_user(context, "a@school.example", "administrator")
    return visiting.signed_in(create_app(context), email)


def page(client, course, part="", **query):
    return client.get(year_link(YearId(course, "2026"), part, **query))


def prose(text):
    return " ".join(
        html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", " ", text)).split()
    )


def overview_row(client, course):
    return client.get("/").text.partition(f">{course} 2026<")[2].partition("</tr>")[0]


def from_api(client, course):
    """Each figure's value and doubt, as last worked out."""
    rows = client.get(f"/api/courses/{course}/2026/trust").json()
    return {
        (row["view"], row["week"], row["scope"], column): (row[column], row["doubt"])
        for row in sorted(rows, key=lambda row: row["as_of_week"])
        for column in METRICS.values()
    }


def drawn(text, title):
    found = re.search(rf'aria-label="{title}[^"]*"><script[^>]*>(.*?)</script>', text)
    chart = json.loads(found[1])
    stripes = [shape["x0"] + 0.5 for shape in chart["layout"]["shapes"] if shape["type"] == "rect"]
    lines = {each["name"]: dict(zip(each["x"], each["y"], strict=True)) for each in chart["data"]}
    return lines["Found"], lines["Flags right"], stripes


@pytest.mark.parametrize("course", COURSES)
def test_pages_and_the_report_give_the_apis_figures_in_one_view_of_each_week(client, course):
    api, views = from_api(client, course), defaultdict(set)
    texts = [page(client, course, week=week).text for week in {key[1] for key in api}]
    texts += [page(client, course, "report").text]
    assert all(map(marked_figures, texts))
    for text in (*texts, overview_row(client, course)):
        for figure, shown in marked_figures(text):
            value, doubt = api[figure]
            assert shown == (wording.percent(value), doubt), figure
            views[figure[1]].add(figure[0])
    last = max(views)
    for week, view in views.items():
        assert view == {"realised" if course == "closed" else "live" if week == last else "revised"}

    found, right, stripes = drawn(texts[0], "Learners at high risk found")
    assert (found, right, stripes) == drawn(texts[-1], "Learners at high risk, week by week")
    for week, (view,) in views.items():
        value, doubt = api[view, week, "high_risk", "accuracy"]
        assert (found[week], week in stripes) == (pytest.approx(value, abs=1e-4), bool(doubt))


@pytest.mark.parametrize("course", COURSES)
def test_the_metrics_give_the_apis_figures_and_doubt(client, course):
    api, samples = from_api(client, course), defaultdict(list)
    for family in text_string_to_metric_families(client.get("/metrics").text):
        own = (each for each in family.samples if each.labels.get("course") == course)
        samples[family.name.removeprefix("trustcast_")] += own
    weeks, doubts = (
        {each.labels["view"]: each.value for each in samples[name]}
        for name in ("trust_week", "trust_in_doubt")
    )
    assert doubts["live"] == (course == "broken")
    for name, column in METRICS.items():
        assert samples[name]
        for each in samples[name]:
            view = each.labels["view"]
            value, doubt = api[view, weeks[view], each.labels["scope"], column]
            assert (each.value, doubts[view]) == (pytest.approx(value), bool(doubt))


def test_found_and_flags_right_lead_and_the_papers_indices_are_folded_away(client):
    api, text = from_api(client, "sound"), page(client, "sound").text
    lead = [("live", 6, "high_risk", column) for column in ("accuracy", "precision")]
    found, right = (wording.in_ten(api[figure][0]) for figure in lead)
    for shown in (text, overview_row(client, "sound"), page(client, "sound", "report").text):
        assert re.search(f"{found}.*{right}", prose(shown), re.I)
    for shown in (text, overview_row(client, "sound")):
        assert [figure for figure, _ in marked_figures(shown)[:2]] == lead
    unfolded = re.sub(r"(?s)<details.*?</details>", "", text) + client.get("/").text
    assert not re.search("trust (level|index)", unfolded, re.I)


def test_no_figure_in_doubt_reads_as_good_news(client):
    row = prose(overview_row(client, "broken"))
    assert "Not to be relied on" in row and not re.search(r"\d%| in 10", row)
    for week in (2, 6):  # before the gap, and in it
        lead = page(client, "broken", week=week).text.partition('id="classes"')[0]
        assert f"Do not rely on the figures of week {week}" in lead
        assert not marked_figures(lead) and " in 10" not in prose(lead).partition("Do not rely")[2]
    report = page(client, "broken", "report").text
    assert re.search(r'class="verdict">\s*Do not rely', report) and 'class="tiles"' not in report


def test_a_prediction_carries_its_doubt_in_the_list_the_csv_the_api_and_beside_its_notes(client):
    for course, doubt in (("sound", None), ("broken", "data_gap")):
        path, token = f"/api/courses/{course}/2026/predictions", f"Bearer {TOKEN}"
        rows = client.get(path, headers={"Authorization": token}).json()
        assert {row["doubt"] for row in rows} == {doubt}
        exported = list(csv.DictReader(page(client, course, "learners.csv").iter_lines()))
        assert exported[0]["doubt"] == (doubt or "")
        assert bool(exported[0]["trust_drop"]) == bool(doubt)
        cell = page(client, course, "learners").text.partition('data-label="Prediction"')[2]
        address = learner_link(YearId(course, "2026"), rows[0]["learner"])
        notes = client.get(address).text.partition('id="notes"')[2].partition("<form")[0]
        assert ("like this one get" in client.get(address).text) == (doubt is None)
        assert ("Doubtful" in cell.partition("</td>")[0], "Doubtful" in notes) == (bool(doubt),) * 2


def test_sets_average_to_the_whole_and_half_found_stands_beside_how_many_were_flagged(client):
    text = prose(page(client, "closed", "report").text)
    assert re.search(r"flagged by week \d+, when \d+% of all learners had been flagged", text)
    missed = 100 - int(re.search(r"The model \d+ \d+% (\d+)%", text)[1])
    table = text.partition("By gender")[2].partition("Did not pass, missed")[0]
    sets = [int(share) for share in re.findall(r"(\d+)% \d+% to \d+%", table)[1::2]]
    assert len(sets) == 2 and min(sets) - 1 <= missed <= max(sets) + 1


def test_a_served_report_links_back_and_gives_the_years_length_as_its_page_does(client):
    report, text = page(client, "closed", "report").text, prose(page(client, "closed").text)
    assert '<a class="back" href="/courses/closed/2026">' in report
    weeks = re.search(r"Week \d+ of (\d+)", text)[1]
    length = f"8 weeks ({weeks} with late starters)"
    assert length in text and length in prose(report)


@pytest.mark.parametrize("week", ["999", "abc", "0", "-1", "2.5"])
def test_a_week_with_no_figures_is_refused_with_the_weeks_that_have_some(client, week):
    response = page(client, "sound", week=week)
    assert response.status_code == 404 and "has figures for weeks 1 to 6" in response.text


def test_sentences_are_spaced(client):
    pages = [page(client, course, part) for course in COURSES for part in ("", "report")]
    for each in (client.get("/"), *pages):
        body = re.sub(
            r"(?s)<(script|style).*?</\1>|</?(strong|b|a|span|small)\b[^>]*>", "", each.text
        )
        assert re.findall(r"\w*[a-z%][.?][A-Z]\w+", re.sub(r"<[^>]+>", " ", body)) == []
