"""What operators and platforms hand to the service is used or refused in words."""

import sqlite3
from contextlib import closing, suppress

import pytest
from fastapi import HTTPException

from jobs import audit
from jobs.weekly import summary
from service.calls import advising
from service.sso import claims, launch_message
from service.sso.options import OpenIdOptions, PlatformOptions
from tests.support import stores
from tests.support.events import batch_of, click, clicks_in, plan
from tests.support.fuzzing import altered_bytes, altered_document, altered_table, for_each_seed
from tests.support.reading import write
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.store.backup import back_up
from trustcast.store.events.writer import EventWriter
from trustcast.store.restore.procedure import restore

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
CLAIMS = {
    "name": "Ada", "email": "ada@school.example", "email_verified": True,
    "realm": {"roles": ["staff"]}, f"{LTI}version": "1.3.0", f"{LTI}deployment_id": "1",
    f"{LTI}message_type": "LtiResourceLinkRequest", f"{LTI}roles": ["Learner"],
    f"{LTI}resource_link": {"id": "r"}, f"{LTI}context": {"id": 5},
    f"{LTI}lis": {"person_sourcedid": "7", "course_offering_sourcedid": "c"},
}  # fmt: skip
SITE = "https://lms.example"


@pytest.fixture
def school(tmp_path):
    store = stores.opened(f"sqlite:///{tmp_path}/store.db")
    EventWriter(store).append(batch_of([*plan(), click(1)]))
    summary.refresh(store, lambda _: CourseOptions())
    yield store
    store.engine.dispose()


def test_no_table_of_advisers_crashes_or_names_a_stranger(school, tmp_path):
    text = "Adviser,Learner\nt@school.example,ada\nU@school.example,bob\n"

    def check(rng):
        with school.read() as db, suppress(InputError):
            pairs = advising.read_pairs(db, write(tmp_path / "a.csv", altered_table(rng, text)))
            assert set().union(*pairs.values()) <= {"ada", "bob"}

    for_each_seed(check)


def test_no_table_to_audit_crashes(tmp_path):
    rows = (f"{n},{n % 2 + 1},pass,{('pass', 'fail')[n % 2]},0.{n + 5},0.{5 - n}" for n in range(4))
    text = "\n".join(["learner,week,predicted,actual,p_pass,p_fail", *rows])

    def check(rng):
        with suppress(InputError):
            audit.read(write(tmp_path / "p.csv", altered_table(rng, text)))

    for_each_seed(check)


def test_no_claims_crash_a_sign_in():
    platform = PlatformOptions(
        issuer=SITE, client_id="c", deployments=("1",), auth_url=SITE, keys_url=SITE
    )
    provider = OpenIdOptions.model_construct(roles_claim="realm.roles")
    assert launch_message.read(CLAIMS | {"sub": "7"}, platform).role == "learner"

    def check(rng):
        stated = altered_document(rng, CLAIMS) | {"sub": "7"}
        assert claims.role(stated, provider) is None
        assert "\0" not in (claims.vouched_address(stated, provider) or "")
        with suppress(HTTPException):
            found = launch_message.read(stated, platform)
            assert found.role in ("learner", None)
            assert not any("\0" in str(each) for _, each in found)

    for_each_seed(check, 4)


def test_a_damaged_backup_never_damages_the_store(school, tmp_path):
    back_up(school, good := tmp_path / "good")
    school.engine.dispose()
    content, live = good.read_bytes(), tmp_path / "store.db"

    def dump():
        with closing(sqlite3.connect(live)) as db:
            return list(db.iterdump())

    expected = dump()

    def check(rng):
        with suppress(InputError):
            restore(school.url, write(tmp_path / "damaged", altered_bytes(rng, content)))
        assert dump() == expected

    for_each_seed(check, 0.25)


def test_a_backup_that_sqlite_has_written_to_since_still_restores(school, tmp_path):
    back_up(school, backup := tmp_path / "backup")
    school.engine.dispose()
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("DELETE FROM counters")
    restore(school.url, backup)
    assert clicks_in(school) == 1
