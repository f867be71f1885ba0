import time
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import sqlalchemy as sa
from joserfc.jwk import OctKey

from service.app import create_app
from service.settings import Settings
from service.sso import remote
from tests.support import access_log, page_school, slow_site, visiting
from tests.support.openid_server import CLIENT, StandInProvider, new_key
from tests.support.running import context_of
from trustcast import clock
from trustcast.store import tables
from trustcast.store.auth import identities, users
from trustcast.store.auth.users import Grant

ADA = "ada@school.example"
VOUCHED = {"sub": "ada", "email": ADA, "email_verified": True}
ROLES = {
    "roles_claim": "resource_access.trust.cast.roles",
    "roles": {"administrator": ["it"], "manager": ["deans"]},
}


@pytest.fixture
def provider():
    stand_in = StandInProvider()
    with slow_site.serving(stand_in.app, stand_in.port):
        yield stand_in


class Site:
    def __init__(self, provider, context):
        self.provider, self.context, self.app = provider, context, create_app(context)

    def callback(self, visitor, claims, **query):
        return self.provider.callback(self.start(visitor, **query).headers["location"], claims)

    def start(self, visitor, **query):
        return visitor.get("/sign-in/openid", params=query)

    def sign_in(self, claims):
        """The visitor, and the status of the callback."""
        visitor = visiting.Visitor(self.app)
        return visitor, visitor.get(self.callback(visitor, claims)).status_code

    def status(self, claims):
        visitor, status = self.sign_in(claims)
        assert (visitor.get("/").status_code == 200) == (status == 303)
        return status

    def staff(self):
        with self.context.store.read() as db:
            return {user.email: (user.role, user.grants) for user in users.listed(db)}


@pytest.fixture
def site_with(provider, tmp_path):
    def make(url=f"sqlite:///{tmp_path}/store.db", settings=None, **openid):
        context = context_of(
            url, openid={"issuer": provider.issuer} | CLIENT | openid, **settings or {}
        )
        visiting.add_user(context, ADA, "teacher", Grant("art"))
        return Site(provider, context)

    return make


def test_a_sign_in_is_finished_once_by_any_process_and_is_logged(site_with, database_url):
    first, second = site_with(database_url), site_with(database_url)
    here, there = visiting.Visitor(first.app), visiting.Visitor(second.app)
    callback = first.callback(here, VOUCHED, next="/method?a=1")
    there.cookies = before = dict(here.cookies)
    assert there.get(callback).headers["location"] == "/method?a=1"
    assert here.get(callback).status_code == 403 and dict(here.cookies) == before
    assert here.get("/").status_code == 303  # the cookie of before sign-in names no session
    (entry,) = access_log.entries(first.context.store)
    assert (entry.user, entry.action, entry.what) == (ADA, "sign-in", "by OpenID")
    for site in (first, second):
        site.context.store.engine.dispose()


def test_a_token_that_is_not_for_this_sign_in_is_refused(site_with, provider):
    site, past = site_with(), int(time.time()) - 600
    for fault in (
        {"exp": past},
        {"exp": None},
        {"iat": past + 1200},
        {"aud": "another-client"},
        {"aud": ["trustcast", "another-client"], "azp": "another-client"},
        {"iss": "https://elsewhere.example"},
        {"nonce": "of-an-earlier-sign-in"},
        {"nonce": None},
        {"sub": ""},
        {"sub": "a\0"},
        {"at_hash": "of-another-token"},
    ):
        assert site.status(VOUCHED | fault) == 403, fault
    shared = OctKey.import_key(CLIENT["client_secret"], {"kid": provider.key.kid})
    for key in (new_key(provider.key.kid), new_key(), shared):
        provider.signing_key = key
        assert site.status(VOUCHED) == 403
    provider.signing_key = provider.key
    assert site.status(VOUCHED) == 303


def test_an_answer_counts_only_in_time_and_in_the_browser_that_asked(site_with, monkeypatch):
    site = site_with()
    asker, victim = visiting.Visitor(site.app), visiting.Visitor(site.app)
    assert "another browser" in victim.get(site.callback(asker, VOUCHED)).text
    assert asker.get(site.callback(asker, VOUCHED) + "&iss=https://a.example").status_code == 403
    declined = site.callback(asker, VOUCHED).replace("code=code", "error=access_denied")
    assert "access_denied" in asker.get(declined).text
    late = site.callback(asker, VOUCHED)
    monkeypatch.setenv("TRUSTCAST_NOW", (clock.now() + timedelta(minutes=16)).isoformat())
    assert "expired" in asker.get(late).text
    assert {each.get("/").status_code for each in (asker, victim)} == {303}


def test_a_sign_in_leads_only_to_this_site_and_tells_the_provider_no_page(site_with):
    site = site_with()
    visitor = visiting.Visitor(site.app)
    for target in ("//evil.example", "https://evil.example", "/\\evil.example"):
        assert visitor.get(site.callback(visitor, VOUCHED, next=target)).headers["location"] == "/"
    address = site.start(visitor, next="/learners/u17-x", again="true").headers["location"]
    asked = dict(parse_qsl(urlsplit(address).query))
    assert (asked["code_challenge_method"], asked["prompt"]) == ("S256", "login")
    assert "u17-x" not in address


def test_an_address_links_an_account_only_if_the_provider_vouches_for_it(site_with, provider):
    site, stated = site_with(), {"sub": "ada", "email": "Ada@School.example"}
    trusting = site_with(trusted_domains=["School.example"])
    for denial in ({"email_verified": False}, {"email_verified": "false"}, {"xms_edov": False}):
        assert site.status(stated | denial) == trusting.status(stated | denial) == 403
    assert site.status(stated) == 403
    provider.user_info = {"email": "mine@home.example", "email_verified": True}
    assert site.status(stated) == 403
    provider.user_info = VOUCHED | {"sub": "another"}
    assert site.status(stated) == 403
    visiting.add_user(site.context, "kim@school.example", "manager")
    assert site.status(VOUCHED | {"email": "\N{KELVIN SIGN}im@school.example"}) == 403
    for each, claims, provider.user_info in (
        (site, stated | {"xms_edov": True}, {}),
        (site, {"sub": "ada"}, VOUCHED),
        (trusting, stated, {}),
    ):
        assert each.status(claims) == 303
        with site.context.store.write() as db:
            assert identities.unlink_user(db, ADA) == 1


def test_a_person_is_a_subject_whatever_becomes_of_their_address(site_with):
    site = site_with()
    visiting.add_user(site.context, "boss@school.example", "administrator")
    assert site.status(VOUCHED) == 303
    renamed, _ = site.sign_in(VOUCHED | {"email": "boss@school.example"})
    assert ADA in renamed.get("/").text and renamed.get("/people").status_code == 403
    assert site.status(VOUCHED | {"sub": "successor"}) == 403
    with site.context.store.write() as db:
        identities.unlink_user(db, ADA)
    assert renamed.get("/").status_code == 303
    assert site.status(VOUCHED | {"sub": "successor"}) == 303


def holding(*roles):
    return {"resource_access": {"trust.cast": {"roles": list(roles)}}}


def test_a_claimed_role_goes_at_the_next_sign_in_and_what_was_given_by_hand_stays(site_with):
    site, bob = site_with(**ROLES), VOUCHED | {"sub": "bob", "email": "bob@school.example"}
    by_hand = site.staff()
    assert site.status(bob | holding("everyone")) == 403 and site.staff() == by_hand
    assert site.status(bob | holding("it") | {"email_verified": False}) == 403
    earlier, _ = site.sign_in(bob | holding("deans"))
    assert site.status(VOUCHED | holding("deans", "it")) == 303
    assert [role for role, _ in site.staff().values()] == ["administrator", "manager"]
    assert (site.status(VOUCHED), site.status(bob)) == (303, 403)
    assert site.staff() == by_hand and earlier.get("/").status_code == 303
    logged = access_log.entries(site.context.store)
    changes = [entry.what for entry in logged if entry.action == "role-change"]
    assert changes == ["made manager", "made administrator", "made teacher", "removed"]


def test_a_user_who_was_removed_stays_out_even_under_a_new_address(site_with):
    site, claims = site_with(**ROLES), VOUCHED | holding("it")
    assert site.status(claims) == 303
    with site.context.store.write() as db:
        users.remove(db, ADA)
    for other in ({}, {"email": "new@school.example"}, {"sub": "new"}):
        assert site.status(claims | other) == 403
    assert site.staff() == {}
    visiting.add_user(site.context, ADA, "teacher")
    assert site.status(claims | {"sub": "new"}) == 303


def test_a_refusal_says_what_is_wrong_with_the_account(site_with):
    groups = {"roles_claim": "groups", "roles": {"manager": ["deans"]}}
    site = site_with(required_claims={"hd": "school.example"}, **groups)
    visitor, bob = visiting.Visitor(site.app), {"sub": "bob", "hd": "school.example"}
    for claims, cause in (
        (VOUCHED, "not one of your school’s accounts"),
        (bob, "does not vouch"),
        (bob | {"_claim_names": {"groups": "src1"}}, "so many groups"),
    ):
        assert cause in visitor.get(site.callback(visitor, claims)).text
    assert site.status(VOUCHED | {"hd": "school.example"}) == 303


def test_a_learner_keeps_their_own_page_when_addresses_change_hands(provider, tmp_path_factory):
    school = page_school.opened(tmp_path_factory, openid={"issuer": provider.issuer} | CLIENT)
    site, (own, other) = Site(provider, school.context), school.learners("group-2")[:2]
    for address in (own.email, other.email, "new@home.example"):
        visitor, _ = site.sign_in(VOUCHED | {"email": address})
        assert f"<span>{own.name}</span>" in visitor.get(school.link("me")).text
        assert visitor.get(school.link("learners")).status_code == 403
    assert site.sign_in(VOUCHED | {"sub": "successor", "email": own.email})[1] == 403


def test_a_new_key_is_fetched_but_unknown_ones_cause_no_flood(site_with, provider, monkeypatch):
    site = site_with()
    monkeypatch.setattr(remote, "RETRY_SECONDS", 3000)
    assert site.status(VOUCHED) == 303
    for provider.signing_key in (new_key() for _ in range(5)):
        assert site.status(VOUCHED) == 403
    assert provider.key_fetches == 1
    monkeypatch.setattr(remote, "RETRY_SECONDS", 0)
    provider.key = provider.signing_key
    assert [site.status(VOUCHED), site.status(VOUCHED), provider.key_fetches] == [303, 303, 2]


def test_a_withdrawn_key_stops_working(site_with, provider, monkeypatch):
    site = site_with()
    assert site.status(VOUCHED) == 303
    provider.key = new_key()
    later = SimpleNamespace(monotonic=lambda: time.monotonic() + remote.KEEP_SECONDS)
    monkeypatch.setattr(remote, "time", later)
    assert site.status(VOUCHED) == 403


def test_a_provider_that_is_down_costs_no_session_and_no_role(site_with, provider, monkeypatch):
    site = site_with(**ROLES)
    monkeypatch.setattr(remote, "RETRY_SECONDS", 0)
    provider.down = ("discovery",)
    assert site.start(visiting.Visitor(site.app)).status_code == 503
    provider.down = ("keys",)
    assert site.status(VOUCHED) == 503
    provider.down = ()
    visitor, _ = site.sign_in(VOUCHED | holding("it"))
    for provider.down in (("token",), ("userinfo",)):
        assert site.status(VOUCHED) == 503
    assert visitor.get("/people").status_code == 200


def test_no_link_is_mailed_when_links_are_off_or_the_role_is_the_providers(site_with):
    def mailed(site):
        visiting.Visitor(site.app).send_form("/sign-in", email=ADA)
        with site.context.store.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(tables.outbox))

    mail = {"smtp": {"host": "127.0.0.1"}}
    on = site_with(settings=mail, **ROLES)
    off = site_with(settings=mail | {"access": {"email_links": False}})
    visitor, printed = visiting.Visitor(off.app), visiting.link_for(off.context, ADA)
    fields = visiting.hidden_fields(visitor.get(printed).text)
    visitor.post("/sign-in/link", data=fields | {"secret": printed.partition("secret=")[2]})
    assert "Send me a link" not in visitor.get("/sign-in").text
    assert visitor.send_form("/sign-in", email=ADA).status_code == 403
    assert visitor.get("/").status_code == 200
    on.sign_in(VOUCHED | holding("it"))
    assert mailed(on) == 0
    on.sign_in(VOUCHED)
    assert mailed(on) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"issuer": "http://id.school.example", "client_id": "a"}, "https"),
        ({"issuer": "https://id.school.example"}, "both issuer and client_id"),
        ({"roles_claim": "groups"}, "both roles_claim and roles"),
    ],
)
def test_settings_that_cannot_work_safely_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(openid=settings)
