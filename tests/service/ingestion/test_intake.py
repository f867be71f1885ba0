from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from service.app import create_app
from tests.support.events import click, clicks_in, plan
from tests.support.platforms import COURSE_ID, caliper_event, statement
from tests.support.running import TOKEN, context_of
from tests.support.waiting import wait_until
from trustcast.store import tables

ROUTES = {
    "/api/events": lambda: click(1),
    "/xapi/statements": lambda: statement("ada"),
    "/caliper": lambda: caliper_event("ada"),
}


@pytest.fixture
def context(database_url):
    return context_of(database_url, reading={"courses": {COURSE_ID: "physics"}})


@pytest.fixture
def client(context):
    with TestClient(create_app(context), headers={"Authorization": f"Bearer {TOKEN}"}) as opened:
        opened.post("/api/events", json=plan()).raise_for_status()
        yield opened


@contextmanager
def posting(client, count):
    with ThreadPoolExecutor(count) as senders:
        paths = list(ROUTES) * (count // len(ROUTES))
        yield [senders.submit(client.post, path, json=ROUTES[path]()) for path in paths]


@contextmanager
def year_locked(context):
    with context.store.write() as db:
        db.execute(sa.update(tables.years).values(events=tables.years.c.events))
        yield


def test_many_posts_at_once_are_all_stored(client, context):
    with posting(client, 45) as posts:
        assert {post.result().status_code for post in posts} == {200}
    assert clicks_in(context.store) == 45


def test_behind_a_long_write_reads_answer_and_posts_get_503_and_store_nothing(client, context):
    with year_locked(context), posting(client, 45) as posts:
        for path in ("/readyz", "/metrics", "/sign-in"):
            assert client.get(path).status_code == 200
        answers = [post.result() for post in as_completed(posts, 30)]
        if context.store.engine.dialect.name == "postgresql":
            assert client.post("/api/events", json=click(1, course="maths")).status_code == 200
    assert {(each.status_code, "retry-after" in each.headers) for each in answers} == {(503, True)}
    wait_until(lambda: client.post("/api/events", json=click(1)).is_success)
    assert clicks_in(context.store) == 1


def test_a_post_blocked_at_its_last_step_gets_503_and_is_rolled_back(postgres):
    context = context_of(postgres.database())
    client = TestClient(create_app(context), headers={"Authorization": f"Bearer {TOKEN}"})
    client.post("/api/events", json=plan()).raise_for_status()
    with context.store.write() as db:
        db.execute(sa.update(tables.counters).values(total=tables.counters.c.total))
        assert client.post("/api/events", json=click(1)).status_code == 503
    wait_until(lambda: client.post("/api/events", json=click(1)).is_success)
    assert clicks_in(context.store) == 1
