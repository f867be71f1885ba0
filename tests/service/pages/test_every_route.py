"""Every route of the application, tried by every kind of visitor. A new route must be listed."""

import re
from urllib.parse import quote

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from tests.support import access_log, page_school, study_school, visiting
from trustcast.store import notes, tables
from trustcast.store import study as studies
from trustcast.store.auth import tokens
from trustcast.store.auth.launches import Launch
from trustcast.store.auth.users import Grant
from trustcast.store.schema import metadata
from trustcast.study import questionnaires

ADMINISTRATOR = {"administrator"}
MANAGERS = ADMINISTRATOR | {"manager"}
# Each comes from a learning platform. The instructor's account is an administrator's.
LAUNCHED = {"launched instructor", "launched learner", "instructor launched into another year"}
THEIR_TEACHERS = ADMINISTRATOR | {"teacher", "launched instructor"}
TEACHERS = THEIR_TEACHERS | {"colleague"}
LEARNERS = {"learner", "classmate", "launched learner"}
SIGNED_IN = MANAGERS | TEACHERS | LEARNERS | {"other course’s teacher", "other year’s learner"}
SIGNED_IN |= {"adviser", "other adviser"}
SIGNED_IN -= LAUNCHED
STAFF = SIGNED_IN - LEARNERS - {"other year’s learner"}
CALLERS = THEIR_TEACHERS | {"adviser"}
READER, WRITER, ANSWERER = {"learners:read"}, {"events:write"}, {"alerts:write"}
ANYONE = SIGNED_IN | LAUNCHED | READER | WRITER | ANSWERER | {"nobody"}
YEAR = "/courses/{course}/{year}"
API = "/api/courses/{course:path}/{year:path}"

ALLOWED = {
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /metrics": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /xapi/about": ANYONE,
    "POST /xapi/statements": WRITER,
    "PUT /xapi/statements": WRITER,
    "POST /caliper": WRITER,
    "POST /api/events": WRITER,
    "GET /api/courses": ANYONE,
    f"GET {API}/trust": ANYONE,
    f"GET {API}/risks": ANYONE,
    f"GET {API}/models": ANYONE,
    f"GET {API}/model-trust": ANYONE,
    f"GET {API}/contacts": ANYONE,
    f"GET {API}/alerts": ANYONE,
    f"GET {API}/revisions": ANYONE,
    f"GET {API}/predictions": READER,
    f"GET {API}/calls": READER,
    "GET /api/alerts": ANYONE,
    "POST /api/alerts/acknowledge": ANSWERER,
    "POST /api/alerts/withdraw": ANSWERER,
    "GET /api/programs": ANYONE,
    "GET /api/programs/{program}/trust": ANYONE,
    "GET /api/programs/{program}/alerts": ANYONE,
    "GET /static/{name}": ANYONE,
    "GET /method": ANYONE,
    "GET /sign-in": ANYONE,
    "POST /sign-in": ANYONE,
    "GET /sign-in/sent": ANYONE,
    "GET /sign-in/link": ANYONE,
    "POST /sign-in/link": ANYONE,
    "POST /sign-in/demo": set(),
    "GET /sign-in/openid": set(),  # but where it is set up
    "GET /sign-in/openid/callback": set(),
    "GET /lti/login": set(),  # but from a platform
    "POST /lti/login": set(),
    "POST /lti/launch": set(),
    "GET /lti/enter": set(),
    "GET /lti/keys": ANYONE,
    "GET /": SIGNED_IN,
    "GET /access-log": ADMINISTRATOR,
    "GET /access-log.csv": ADMINISTRATOR,
    "GET /alerts": MANAGERS,
    "POST /alerts/acknowledge": MANAGERS,
    "POST /alerts/withdraw": MANAGERS,
    "GET /people": ADMINISTRATOR,
    "POST /people/add": ADMINISTRATOR,
    "POST /people/give": ADMINISTRATOR,
    "POST /people/role": ADMINISTRATOR,
    "POST /people/remove": ADMINISTRATOR,
    "GET /people/advisees": ADMINISTRATOR,
    "POST /people/advisees": ADMINISTRATOR,
    "POST /people/advisees/remove": ADMINISTRATOR,
    "GET /weekly-email": STAFF,
    "POST /weekly-email": STAFF,
    "GET /weekly-email/stop": ANYONE,
    "POST /weekly-email/stop": ANYONE,
    "GET /calls": STAFF,
    "GET /calls.csv": STAFF,
    "POST /calls/capacity": STAFF - MANAGERS,  # who teach and advise nobody here
    "GET /advisees": ADMINISTRATOR | {"adviser", "other adviser"},
    "GET /advisees/{learner}": ADMINISTRATOR | {"adviser"},
    f"GET {YEAR}/calls": MANAGERS | TEACHERS,
    f"GET {YEAR}/calls.csv": TEACHERS,
    f"POST {YEAR}/calls/capacity": MANAGERS | {"launched instructor"},  # who has every group
    f"POST {YEAR}/learners/{{learner}}/calls": CALLERS,
    f"POST {YEAR}/learners/{{learner}}/calls/take": CALLERS,
    f"POST {YEAR}/learners/{{learner}}/calls/undo": {"teacher"},  # who wrote it
    f"GET {YEAR}": MANAGERS | TEACHERS,
    f"GET {YEAR}/model-card": MANAGERS | TEACHERS,
    f"GET {YEAR}/report": MANAGERS,
    f"GET {YEAR}/learners": TEACHERS,
    f"GET {YEAR}/learners.csv": TEACHERS,
    f"GET {YEAR}/learners/{{learner}}": THEIR_TEACHERS,
    f"POST {YEAR}/learners/{{learner}}/notes": THEIR_TEACHERS,
    f"POST {YEAR}/learners/{{learner}}/notes/remove": {"teacher"},  # who wrote it
    f"GET {YEAR}/me": LEARNERS,
    f"POST {YEAR}/me/consent": LEARNERS,
    f"GET {YEAR}/me/study/{{number}}": LEARNERS,
    f"POST {YEAR}/me/study/{{number}}/join": LEARNERS,
    f"GET {YEAR}/me/study/{{number}}/screen": LEARNERS,
    f"POST {YEAR}/me/study/{{number}}/screen": LEARNERS,
    f"POST {YEAR}/me/study/{{number}}/leave": LEARNERS,
    f"GET {YEAR}/study": MANAGERS,
    f"POST {YEAR}/study": MANAGERS,
    f"POST {YEAR}/study/{{number}}/simulate": set(),  # but in the demo
    f"POST {YEAR}/study/{{number}}/close": MANAGERS,
    f"GET {YEAR}/study/{{number}}/report": MANAGERS,
    f"GET {YEAR}/study/{{number}}/answers.csv": MANAGERS,
    f"POST {YEAR}/study/{{number}}/delete": MANAGERS,
    "POST /sign-out": ANYONE,
}
FORMS = [route for route in ALLOWED if route.startswith("POST") and ALLOWED[route] != WRITER]
FORMS = [route for route in FORMS if not route.startswith(("POST /lti/", "POST /api/"))]
FORMS.remove("POST /weekly-email/stop")  # a mail program sends it, with a token of its own
# Enough for every form, so that one is refused for who sent it and not for what it lacks.
FIELDS = {
    "email": "new@staff.example", "role": "manager", "kind": "contacted", "note": "1",
    "answer": "yes", "agree": "yes", "confirm": "yes", "screen": "bars", "since": "0",
}  # fmt: skip
NAMED = re.compile(r"sim-physics-\d+-0*(\d+)|Simulated Learner (\d+)")


@pytest.fixture
def school(tmp_path_factory):
    settings = {"lti": {"lms": visiting.PLATFORM}, "smtp": {"host": "127.0.0.1"}}
    school = page_school.opened(tmp_path_factory, **settings)
    learner = school.learners("group-2")[0].learner
    with school.context.store.write() as db:
        notes.add(db, school.name, learner, "teacher@staff.example", "remark", "A private remark")
        studies.start(db, school.name, ["bars", "range"], questionnaires.load())
    return school


def visitor(school, who):
    """The client, and the learners that it may learn about."""
    own, classmate = school.learners("group-2")[:2]
    if who in LAUNCHED:
        return launched(school, who, own)
    if who in LEARNERS:
        learner = own if who == "learner" else classmate
        return school.consenting(learner), [learner]
    if who in page_school.STAFF:
        role, group = page_school.STAFF[who]
        return school.visit(who), [] if role == "manager" else school.learners(group)
    if who in ("adviser", "other adviser"):
        learner = own if who == "adviser" else classmate
        return school.visit(school.add_adviser(learner)), [learner]
    if who == "other course’s teacher":
        grants = Grant("elsewhere"), Grant(school.name.course, "1999")
        visiting.add_user(school.context, "other@staff.example", "teacher", *grants)
        return school.visit("other"), []
    if who == "other year’s learner":
        with school.context.store.read() as db:
            earlier = tables.roster.c.year != school.name.year
            learner = db.execute(sa.select(tables.roster).where(earlier)).first()
        return school.visit(learner), [learner]
    client = visiting.Visitor(school.app)
    if who != "nobody":
        with school.context.store.write() as db:
            client.headers["authorization"] = f"Bearer {tokens.make(db, 'test', [who])}"
    return client, school.learners() + school.learners(withdrawn=True) if who in READER else []


def launched(school, who, own):
    if who == "launched learner":
        school.consenting(own)
        launch = Launch(*school.name, "lms", "1", "learner", learner=own.learner)
        return visiting.launched(school.app, launch), [own]
    launch = Launch(*school.name, "lms", "1", "instructor", email="administrator@staff.example")
    if who == "launched instructor":
        return visiting.launched(school.app, launch), school.learners()
    return visiting.launched(school.app, launch._replace(year="1999")), []


def address(school, route):
    course, year = (quote(part, safe="") for part in school.name)
    path = route.split()[1].replace(":path", "").replace("{program}", "school")
    learner = school.learners("group-2")[0].learner
    return path.format(course=course, year=year, learner=learner, number=1, name="site.css")


def refused(response, route):
    turned_away = response.headers.get("location", "").partition("?")[0] == "/sign-in"
    return response.status_code in (401, 403, 404) or (turned_away and route != "POST /sign-out")


def row_counts(school):
    with school.context.store.read() as db:
        counts = ", ".join(f'(SELECT count(*) FROM "{name}")' for name in metadata.tables)
        return db.exec_driver_sql(f"SELECT {counts}").one()


def numbers(text):
    return {int(by_id or by_name) for by_id, by_name in NAMED.findall(text)}


def test_every_route_is_listed(school):
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(school.app.routes)
        for method in route.methods - {"HEAD"}
    }
    assert served == set(ALLOWED)


@pytest.mark.parametrize("who", sorted(ANYONE))
def test_each_visitor_reaches_their_own_routes_and_learners_and_no_others(school, who):
    client, theirs = visitor(school, who)
    seen, audit = set(), access_log.Audit(school.context.store)
    for route, allowed in ALLOWED.items():
        before, where = row_counts(school), address(school, route)
        with audit.request(route) as responses:
            if route in FORMS:
                response = client.send_form(where, **FIELDS)
            else:
                response = client.request(route.split()[0], where)
            responses.append(response)
        assert response.status_code < 500, route
        assert refused(response, route) == (who not in allowed), (route, response.status_code)
        assert who in allowed or row_counts(school) == before, route
        assert who in THEIR_TEACHERS or "A private remark" not in response.text, route
        assert study_school.MARKUP not in response.text or not is_html(response), route
        if "location" not in response.headers:
            seen |= numbers(response.text)
    own = numbers(" ".join(learner.learner for learner in theirs))
    assert seen <= own
    assert bool(seen) == bool(own)


@pytest.mark.parametrize("field", ["learner", "name", "email"])
def test_a_route_that_shows_a_learner_without_logging_it_is_caught(school, field):
    shown = getattr(school.learners()[0], field)
    school.app.get("/forgetful")(lambda: {"at risk": shown})
    audit = access_log.Audit(school.context.store)
    with pytest.raises(AssertionError, match="unlogged"), audit.request("new") as responses:
        responses.append(visiting.Visitor(school.app).get("/forgetful"))


def is_html(response):
    return response.headers.get("content-type", "").startswith("text/html")


@pytest.mark.parametrize("who", ["administrator", "learner"])
def test_no_form_is_taken_without_this_browsers_own_token(school, who):
    client, _ = visitor(school, who)
    others = re.search(r'name="csrf" value="(\w+)"', school.visit("teacher").get("/").text)[1]
    before = row_counts(school)
    for route in FORMS:
        for token in ({}, {"csrf": others}, {"csrf": "é"}):
            response = client.post(address(school, route), data=FIELDS | token)
            assert response.status_code == 403, route
            assert "The form is out of date" in response.text
    assert row_counts(school) == before


def test_every_page_forbids_outside_scripts_framing_and_caching(school):
    client = school.visit("administrator")
    responses = [client.get(address(school, r)) for r in ALLOWED if r.startswith("GET")]
    responses = [each for each in responses if not each.url.path.startswith("/lti/")]  # framed
    pages = [response for response in [*responses, client.get("/nowhere")] if is_html(response)]
    assert len(pages) > 12
    for page in pages:
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "script-src 'self';" in policy or page.url.path.endswith("/report")
        assert page.headers["cache-control"] == "no-store"
