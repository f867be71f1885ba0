"""Every page and report, as every role, in a course with five classes and long names.

Pages are found from the application's routes and by following links, so a new one is covered.
"""

import html
import re
from collections import deque
from urllib.parse import quote, urldefrag, urljoin, urlsplit

import pytest
from fastapi.routing import iter_route_contexts

from jobs import demo, facts
from jobs.notifications.weekly_mail import STOP_PATH
from jobs.simulator.years import school as simulate
from jobs.weekly.scheduler import run_due
from service import explanations
from service.report import audit_report
from tests.support import axe, events, page_school, study_school, visiting
from tests.support.predictions import simulated
from tests.support.present import NOW
from tests.support.trustcast_server import Trustcast
from trustcast.events import export
from trustcast.store import study as studies
from trustcast.store import weekly_mails
from trustcast.study import questionnaires

COURSE = "Thermodynamics_and_statistical_mechanics_for_engineers (evening)"
LONG_NAME = "Maria-Magdalena Wolfeschlegelsteinhausenbergerdorff de la Santísima Trinidad"
CLASSES = {"distinction": 16, "merit": 14, "satisfactory": 12, "borderline_pass": 10, "fail": 0}
PAGES = ("service.pages", "service.study", "service.demo")
# Scrolling sideways hides figures: only a study's matrix of correlations may need it.
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll(".scroll:not(.matrix)")]
    .filter(each => each.scrollWidth > each.clientWidth + 1)
    .map(each => `${each.scrollWidth} px wide: ${JSON.stringify(each.innerText.slice(0, 60))}`)"""


def school_events():
    for batch in simulate(courses=1, learners=200, weeks=8, past_years=1, week=6, now=NOW):
        for event in export.events(batch):
            changed = {"course": {"classes": CLASSES}, "enrolment": {"name": LONG_NAME}}
            yield event | {"course": COURSE} | changed.get(event["type"], {})


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    """A running year with an alert, an open study and a closed one; and a past year."""
    context = study_school.opened(f"sqlite:///{tmp_path_factory.mktemp('axe')}/trustcast.db")
    store, options = context.store, context.settings.options
    demo.fill(context.writer, [events.batch_of(list(school_events()))])
    (outcome,) = run_due(store, options, NOW)
    list(demo.replay_past_years(store, options))
    facts.refresh(store, options)
    study_school.finished_study(context, outcome.name, {"group-2": 15, "group-3": 15})
    with store.write() as db:
        studies.start(db, outcome.name, list(explanations.ALL), questionnaires.load())
    return page_school.staffed(context, outcome.name)


def visitors(school):
    undecided, consenting, studying = school.learners("group-2")[:3]
    participant = school.consenting(studying)
    participant.send_form(school.link("me/study/2/join"), agree="yes")
    yield from ((role, school.visit(role)) for role in ("administrator", "manager", "teacher"))
    adviser = school.visit(school.add_adviser(*school.learners("group-2")))
    adviser.send_form("/calls/capacity", calls="4")
    yield "adviser", adviser
    yield "undecided", school.visit(undecided)
    yield "learner", school.consenting(consenting)
    yield "participant", participant
    yield "nobody", visiting.Visitor(school.app)


def page_routes(school):
    routes = iter_route_contexts(school.app.routes)
    return [x for x in routes if "GET" in x.methods and x.endpoint.__module__.startswith(PAGES)]


def walk(school, client):
    """Each route and address, with its answer: one for each year, study and explanation."""
    course, year = (quote(part, safe="") for part in school.name)
    known = {"course": course, "year": year, "learner": school.learners("group-2")[0].learner}
    routes, seen = page_routes(school), set()
    waiting = deque(
        re.sub(r"\{(\w+)\}", lambda m, n=number: (known | {"number": n}).get(m[1], "none"), x.path)
        for x in routes
        for number in "12"
    )
    waiting += ["/static/site.css", school.link(week=999), school.link(week=1)]
    waiting += [visiting.link_for(school.context, "head@staff.example")]
    with school.context.store.write() as db:
        waiting += [f"{STOP_PATH}?token={weekly_mails.record(db, 'head@staff.example', NOW)}"]
    while waiting:
        address = urlsplit(waiting.popleft())
        route = next((x for x in routes if x.path_regex.match(address.path)), None)
        names = route.path_regex.match(address.path).groupdict() if route else {}
        query = (
            address.query if re.match("explanation|week|secret|email|token", address.query) else ""
        )
        kind = route and (route.path, query, names.get("year"), names.get("number"))
        if route is None or kind in seen:
            continue
        where = f"{address.path}?{query}".removesuffix("?")
        response = client.get(where)
        assert response.status_code < 500, where
        if response.status_code == 200:
            seen.add(kind)
        yield route, where, response
        if response.status_code == 200 and is_html(response):
            links = re.findall(r'<a [^>]*href="([/?][^"]*)"', response.text)
            waiting += [urldefrag(urljoin(where, html.unescape(link))).url for link in links]


def is_html(response):
    return response.headers.get("content-type", "").startswith("text/html")


def distinct_pages(school):
    """Each route's first page, and every other with an element or class that is not yet seen."""
    reached, shown = set(), set()
    for role, client in visitors(school):
        for route, where, response in walk(school, client):
            if response.status_code == 200:
                reached.add(route.path)
            if not is_html(response):
                continue
            parts = set(
                re.findall(r'<\w+(?: class="[^"]*")?|data-explanation="\w+"', response.text)
            )
            parts.add(route.path if response.is_success else "an error")
            if not parts <= shown:
                shown |= parts
                yield role, client, where
    unreached = {route.path for route in page_routes(school)} - reached - {"/static/{name}"}
    assert not unreached, "Give the school what these pages need"


def faults_of(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.set_viewport_size({"width": 1280, "height": 800})
    yield from axe.serious_faults(page)
    page.set_viewport_size({"width": 360, "height": 740})
    yield from page.evaluate(TOO_WIDE)


def test_no_page_or_report_has_a_serious_fault_or_scrolls_sideways_on_a_phone(school, browser):
    axe.source()  # skips the test if it is not installed
    variables = {"TRUSTCAST_DATABASE_URL": school.context.store.url}
    page, faults = browser.new_page(), []
    # Charts are images to a screen reader, and drawing them all would take minutes.
    page.add_init_script(
        "Object.defineProperty(window, 'Plotly', {value: {newPlot: async () => {}}})"
    )
    page.route("**/static/plotly.js*", lambda route: route.fulfill(body=""))
    with Trustcast(["serve", "--web-only"], variables) as server:
        url = f"http://{server.address}"
        for role, client, where in distinct_pages(school):
            page.context.clear_cookies()
            page.context.add_cookies(
                [
                    {"name": name, "value": value, "url": url}
                    for name, value in client.cookies.items()
                ]
            )
            page.goto(url + where)
            faults += [f"{role} at {where}: {fault}" for fault in faults_of(page)]
    page.set_content(audit_report(simulated(150, 3, list(CLASSES)), COURSE))
    faults += [f"an audit: {fault}" for fault in faults_of(page)]
    assert not faults, "\n".join(faults)


def test_the_check_finds_a_field_with_no_label_and_a_table_that_is_too_wide(browser):
    page = browser.new_page()
    page.set_content('<input><table width="500"><tr><td>1</td></tr></table>')
    assert re.search("(?s)label: <input>.* px wide", "\n".join(faults_of(page)))


def test_no_page_tells_a_manager_or_a_teacher_to_type_a_command(school):
    for role in ("manager", "teacher"):
        for _, where, response in walk(school, school.visit(role)):
            if is_html(response):
                assert not re.search(r"(<code>|`)trustcast ", response.text), where
