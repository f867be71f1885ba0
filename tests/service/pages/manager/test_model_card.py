"""The model card of running, closed, small, starter-only and outside-model courses."""

import html
import re
from datetime import timedelta

from jobs.simulator.options import OWN_MODEL
from jobs.simulator.years import school as simulate
from service import retention, tasks
from service.pages.links import year_link
from service.report import gaps
from tests.support import events, page_school, visiting
from tests.support.present import NOW
from tests.support.running import context_of
from trustcast.events.batch import YearId
from trustcast.store.auth.users import Grant
from trustcast.store.runs import results

HEADINGS = [
    "Purpose", "Inputs", "Training data", "Version", "Measured trust", "Fairness gaps", "Limits",
    "Human oversight",
]  # fmt: skip
FIGURE = r'<span data-figure="[^>]*>[^<]*</span>'


def section(page, name):
    found = re.search(rf'<section class="card" id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return plain(found)


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def school(folder, settings=None, **simulated):
    context = context_of(f"sqlite:///{folder}/s.db", **settings or {})
    for batch in simulate(courses=1, weeks=4, past_years=0, fault=None, now=NOW, **simulated):
        context.writer.append(batch)
    (outcome,) = tasks.run_due(context, NOW)
    return page_school.staffed(context, outcome.name)


def card(site, who="manager", name=None):
    response = site.visit(who).get(year_link(name or site.name, "model-card"))
    assert re.findall("<h2>(.*?)</h2>", response.text) == HEADINGS
    return response.text


def test_a_running_years_card_gives_its_own_run_and_the_figures_of_its_page(tmp_path_factory):
    site = page_school.opened(tmp_path_factory, defaults={"inputs": ["gender"]})
    page, course_page = card(site, "teacher"), site.visit("teacher").get(site.link()).text
    with site.context.store.read() as db:
        training = results.last_run(db, site.name).training
    assert f'href="{site.link("model-card")}"' in course_page
    assert f"learnt from {training.learners} past learners" in section(page, "training")
    assert f"{site.name.course} {int(site.name.year) - 1}" in section(page, "training")
    assert training.version in section(page, "version") and "gender" in section(page, "inputs")
    assert "No year of this course that you teach has been checked" in section(page, "trust")
    assert "Not measured yet" in section(page, "fairness")
    at_risk = {each for each in re.findall(FIGURE, page) if "high_risk" in each}
    assert at_risk and at_risk <= set(re.findall(FIGURE, course_page))


def test_a_small_course_with_no_past_gives_no_figure_and_credits_the_starter(tmp_path):
    page = card(school(tmp_path, learners=8, week=2))
    assert "The starter model alone" in section(page, "training")
    assert "OULAD" in section(page, "training") and "little history" in section(page, "limits")
    assert "Too few learners" in section(page, "trust") and "%" not in section(page, "trust")


def test_the_card_of_a_served_outside_model_says_what_is_not_known(tmp_path):
    site = school(tmp_path, {"defaults": {"model": OWN_MODEL}}, learners=40, week=3, own_model=True)
    page = card(site)
    assert "does not know its inputs or its training data" in section(page, "inputs")
    assert f"“{OWN_MODEL}”, the school’s own" in section(page, "version")


def test_a_year_with_no_calendar_has_a_card(tmp_path):
    context = context_of(f"sqlite:///{tmp_path}/s.db")
    context.writer.append(events.batch_of([events.click(1)]))
    assert "no model has been fitted" in card(page_school.staffed(context, events.NAME))


def test_a_closed_years_gaps_are_the_reports_and_outlive_its_learners(tmp_path, monkeypatch):
    site = school(tmp_path, learners=120, week=3)
    context, next_year = site.context, YearId(site.name.course, "next")
    for batch in simulate(courses=1, learners=120, weeks=4, past_years=0, fault=None, week=12,
                          now=(later := NOW + timedelta(weeks=9))):  # fmt: skip
        context.writer.append(batch)
    monkeypatch.setenv("TRUSTCAST_NOW", (later + timedelta(weeks=3)).isoformat())
    context.writer.append(events.batch_of(
        [each | next_year._asdict() for each in events.plan(start=f"{NOW.year + 1}-12-01")]
    ))  # fmt: skip
    tasks.run_due(context, later + timedelta(weeks=3))

    page = card(site)
    assert "checked against final grades" in section(page, "trust")
    fairness = section(page, "fairness")
    report = plain(site.visit("manager").get(site.link("report")).text.partition("<script>")[0])
    rows = re.findall(r"group-\d \d+ \d+%", fairness)
    assert rows and all(row in report for row in rows)
    assert section(card(site, name=next_year), "fairness") == fairness
    assert "group-2" not in section(card(site, "teacher"), "fairness")
    visiting.add_user(context, "new@staff.example", "teacher", Grant(*next_year))
    assert not re.findall(FIGURE, card(site, "new", next_year))

    with monkeypatch.context() as patch:  # a large year's are worked out ahead
        patch.setattr(gaps, "STORED_FROM", 1)
        tasks.tidy(context)
        patch.delattr(gaps, "work_out")
        assert section(card(site), "fairness") == fairness

    (outcome,) = retention.anonymise(context, 0, context.command_log)
    after = card(site)
    assert outcome.obstacle is None and section(after, "fairness") == fairness
    assert section(after, "trust") == section(page, "trust")
