import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from jobs import demo
from jobs.weekly import summary
from service import status as status_command
from service.access import signing_in
from service.app import create_app
from tests.support import events, visiting
from tests.support.running import context_of
from tests.support.visiting import Visitor
from trustcast.store import tables
from trustcast.store.auth import sessions, users
from trustcast.store.tables import links, outbox

ADA = "ada@school.example"


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    def set_to(time):
        monkeypatch.setenv("TRUSTCAST_NOW", f"2026-10-05T{time}")

    set_to("09:00")
    return set_to


def opened(url, **settings):
    context = context_of(url, **settings)
    visiting.add_user(context, ADA, "manager")
    return context, create_app(context)


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


def rows(context, table):
    with context.store.read() as db:
        return db.execute(sa.select(table)).all()


def secret_of(text):
    return re.search(r"secret=([\w-]+)", text)[1]


def enrol(context, *people):
    enrolments = [events.event("enrolment", **person) for person in people]
    context.writer.append(events.batch_of([*events.plan(), *enrolments]))
    summary.refresh(context.store, context.settings.options)


def test_a_mailed_link_signs_in_once_and_leads_to_the_page_that_was_asked_for(database_url):
    context, app = opened(database_url)
    browser, wanted = Visitor(app), "/courses/a%2Fb/2026?week=3"
    form = browser.get(browser.get(wanted).headers["location"])
    assert f'name="next" value="{wanted}"' in form.text
    browser.send_form("/sign-in", email=" Ada@School.example ", next=wanted)
    (mail,) = rows(context, outbox)
    link = re.search(r"http\S+", mail.text)[0]
    assert mail.recipients == [ADA]

    assert [Visitor(app).get(link).status_code for _ in range(2)] == [200, 200]  # mail scanners
    assert f'name="next" value="{wanted}"' in browser.get(link).text
    before = browser.cookies["trustcast"]
    used = browser.send_form("/sign-in/link", secret=secret_of(link), next=wanted)
    assert used.headers["location"] == wanted
    assert browser.get("/").status_code == 200
    assert browser.cookies["trustcast"] != before

    late = Visitor(app)
    assert late.get(link).status_code == 410
    late.send_form("/sign-in/link", secret=secret_of(link))
    assert late.get("/").status_code == 303


def test_requests_at_the_same_moment_neither_pass_the_limit_nor_share_a_link(database_url):
    context, _ = opened(database_url)

    def use(secret):
        with context.store.write() as db:
            return sessions.use_up(db, "link", secret)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: signing_in.send_link(context, ADA, str(n), "/"), range(8)))
        mails = rows(context, outbox)
        assert len(mails) == 3
        assert sum(map(bool, pool.map(use, [secret_of(mails[0].text)] * 8))) == 1


def test_known_unknown_and_limited_addresses_get_the_same_answer(url):
    context, app = opened(url, access={"links_per_address": 1})
    browser = Visitor(app)
    answers = [browser.send_form("/sign-in", email=e) for e in (ADA, "x@school.example", ADA)]
    assert len({(a.status_code, a.text, str(a.headers)) for a in answers}) == 1
    assert len(rows(context, outbox)) == len(rows(context, links)) == 1


def test_one_client_cannot_mail_the_whole_school(url):
    context, app = opened(url, access={"links_per_client": 2})
    for number in range(4):
        email = visiting.add_user(context, f"{number}@school.example", "teacher")
        Visitor(app).send_form("/sign-in", email=email)
    assert len(rows(context, outbox)) == 2


def test_a_link_leads_to_the_public_address_whatever_the_host_header_says(url):
    context, app = opened(url, public_url="https://trust.school.example")
    browser = Visitor(app)
    browser.headers["x-forwarded-host"] = "evil.example"
    browser.base_url = "https://evil.example"
    browser.send_form("/sign-in", email=ADA)
    (mail,) = rows(context, outbox)
    assert "https://trust.school.example/sign-in/link?" in mail.text
    assert "evil" not in mail.text


@pytest.mark.parametrize("elsewhere", ["https://evil.example", "//evil.example", "/\\evil.example"])
def test_signing_in_never_leads_to_another_site(url, elsewhere):
    context, app = opened(url)
    secret = secret_of(visiting.link_for(context, ADA))
    used = Visitor(app).send_form("/sign-in/link", secret=secret, next=elsewhere)
    assert used.headers["location"] == "/"


def test_links_and_sessions_expire_and_do_not_pile_up(url, set_clock):
    context, app = opened(url)
    browser = visiting.signed_in(app, ADA)
    Visitor(app).send_form("/sign-in", email=ADA)
    secret, late = secret_of(rows(context, outbox)[0].text), Visitor(app)

    set_clock("09:30")
    late.send_form("/sign-in/link", secret=secret)
    assert (late.get("/").status_code, browser.get("/").status_code) == (303, 200)
    set_clock("21:00")
    assert browser.get("/").status_code == 303

    late.send_form("/sign-in", email=ADA)
    assert [len(rows(context, table)) for table in (links, tables.sessions, outbox)] == [1, 0, 1]
    assert secret not in rows(context, outbox)[0].text


def test_only_hashes_are_stored_and_the_cookie_is_kept_from_scripts_and_plain_http(url):
    context, app = opened(url, public_url="https://trust.school.example")
    secret, browser = secret_of(visiting.link_for(context, ADA)), Visitor(app)
    assert secret not in str(rows(context, links))
    cookie = browser.send_form("/sign-in/link", secret=secret).headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(cookie.split("; "))
    assert browser.cookies["__Host-trustcast"] not in str(rows(context, tables.sessions))


def test_signing_out_or_being_removed_ends_a_session_even_for_a_copied_cookie(url):
    context, app = opened(url)
    first, second, copy = visiting.signed_in(app, ADA), visiting.signed_in(app, ADA), Visitor(app)
    copy.cookies["trustcast"] = first.cookies["trustcast"]
    assert copy.get("/").status_code == 200
    first.send_form("/sign-out")
    assert (copy.get("/").status_code, second.get("/").status_code) == (303, 200)
    with context.store.write() as db:
        users.remove(db, ADA)
    visiting.add_user(context, ADA, "manager")
    assert second.get("/").status_code == 303


@pytest.mark.parametrize("page_on", [True, False])
def test_a_learner_gets_a_link_only_where_their_course_has_the_page_on(url, page_on):
    context, app = opened(url, courses={"physics": {"learner_page": True}} if page_on else {})
    enrol(context, {"learner": "bob", "email": "Bob@school.example"})
    Visitor(app).send_form("/sign-in", email="bob@school.example")
    assert len(rows(context, outbox)) == page_on


def test_an_address_that_two_learners_share_opens_neither_page(url):
    context, app = opened(url, defaults={"learner_page": True})
    enrol(context, *({"learner": twin, "email": "home@x.example"} for twin in ("ada", "bob")))
    Visitor(app).send_form("/sign-in", email="home@x.example")
    assert rows(context, outbox) == []
    assert visiting.signed_in(app, learner="bob").get("/courses/physics/2026/me").status_code == 200


@pytest.mark.parametrize(("other_name", "status"), [("Bob B", 200), ("Bob’s sister", 303)])
def test_one_person_may_have_an_id_in_each_course(url, other_name, status):
    context, app = opened(url, defaults={"learner_page": True})
    same = {"email": "b@x.example"}
    art = events.event("course", course="art", start="2026-09-07", weeks=10)
    context.writer.append(events.batch_of([art]))
    enrol(
        context,
        same | {"learner": "bob", "name": "Bob B"},
        same | {"learner": "17", "name": other_name, "course": "art"},
    )
    assert visiting.signed_in(app, "b@x.example").get("/").status_code == status


def test_a_reused_address_opens_its_present_holders_years_alone_and_status_names_clashes(
    url, capsys
):
    context, app = opened(url, defaults={"learner_page": True})
    past = events.event("course", year="2024", start="2024-09-02", weeks=10)
    context.writer.append(events.batch_of([past]))
    reused, home = {"email": "b@x.example"}, {"email": "home@x.example"}
    enrol(
        context,
        reused | {"learner": "bea", "name": "Bea", "year": "2024"},
        reused | {"learner": "bob", "name": "Bob"},
        *(home | {"learner": twin} for twin in ("cy", "di")),
    )
    Visitor(app).send_form("/sign-in", **reused)
    assert len(rows(context, outbox)) == 1
    bob = visiting.signed_in(app, reused["email"])
    pages = [bob.get(f"/courses/physics/{year}/me").status_code for year in (2026, 2024)]
    assert pages == [200, 403]

    status_command.show(context)
    printed = capsys.readouterr().out
    assert "home@x.example: cy, di" in printed and "b@x.example" not in printed


def test_a_link_says_whose_it_is_and_warns_before_it_swaps_accounts(url):
    context, app = opened(url)
    visiting.add_user(context, "tom@school.example", "teacher", name="Tom Roux")
    ada = visiting.signed_in(app, ADA)
    page = ada.get(visiting.link_for(context, "tom@school.example")).text
    assert (
        "for <strong>Tom Roux" in page and f"signed in as {ADA}" in page and "autofocus" not in page
    )
    own = ada.get(visiting.link_for(context, ADA)).text
    assert f"is for <strong>{ADA}" in own and "Switch account" not in own


def test_one_click_works_only_while_the_store_holds_nothing_but_the_simulated_school(url):
    context, app = opened(url)
    browser = Visitor(app)
    assert browser.send_form("/sign-in/demo", role="administrator").status_code == 404

    demo.fill(context.writer, [events.batch_of(events.plan())])
    browser.send_form("/sign-in/demo", role="administrator")
    page = browser.get("/people").text
    assert "Simulated school" in page and ADA not in page
    added = browser.send_form("/people/add", email="eve@x.example", role="administrator")
    assert added.status_code == 403

    context.writer.append(events.batch_of([events.click(1)]))
    assert browser.get("/people").status_code == 303
    assert browser.send_form("/sign-in/demo", role="administrator").status_code == 404


@pytest.mark.parametrize(
    ("email", "status", "words"),
    [
        ("ada", 400, "is not an e-mail address"),
        ("a@b.example\r\nBcc: c@d.example", 400, "is not an e-mail address"),
        ("a\0@b.example", 400, "NUL"),
        ("a" * 70_000, 413, "too long"),
    ],
    ids=["no domain", "a second header", "NUL", "huge"],
)
def test_a_bad_address_is_refused_in_words(url, email, status, words):
    response = Visitor(opened(url)[1]).send_form("/sign-in", email=email)
    assert response.status_code == status
    assert words in response.text
