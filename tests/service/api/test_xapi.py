import msgspec
import pytest
from fastapi.testclient import TestClient

from consumers.files import sources
from service.app import create_app
from tests.support.events import clicks_in, stored_year
from tests.support.platforms import COURSE_ID, caliper_event, envelope, scored, statement, voiding
from tests.support.ralph_server import Ralph
from tests.support.reading import course_file, marks_seen
from tests.support.running import TOKEN, catch_up, context_of, on_topic, queues, send
from tests.support.servers import or_skip
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.store.events import quarantine

PATH, LOGIN = "/xapi/statements", ("moodle", TOKEN)


@pytest.fixture
def plan(tmp_path):
    return course_file(tmp_path, f'platform_ids = ["{COURSE_ID}"]', "")


@pytest.fixture
def context(plan, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-09-30")
    opened = context_of(f"sqlite:///{plan.parent}/store.db", reading={"course_files": [str(plan)]})
    for batch in sources.read([plan]):
        opened.writer.append(batch)
    return opened


@pytest.fixture
def client(context):
    return TestClient(create_app(context))


def refused(context):
    with context.store.read() as db:
        return sum(count for _, count in quarantine.reasons(db, quarantine.Choice()))


def test_the_password_must_be_a_token(client, context):
    for login in (None, ("moodle", "wrong"), (TOKEN, "")):
        answer = client.post(PATH, json=statement("ada"), auth=login)
        assert (answer.status_code, answer.headers["www-authenticate"][:5]) == (401, "Basic")
    assert clicks_in(context.store) == 0


def test_it_answers_as_a_record_store_and_counts_a_repeat_once(client, context):
    sent = [statement("ada"), statement("ada") | {"id": None}]
    answers = [client.post(PATH, json=sent, auth=LOGIN) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [200, 200]
    assert answers[0].headers["x-experience-api-version"] == "1.0.3"
    first, given = answers[0].json()
    assert (first, answers[1].json()) == (sent[0]["id"], [first, given])
    assert clicks_in(context.store) == 2
    client.post(PATH, json=voiding({"id": given}), auth=LOGIN)
    assert clicks_in(context.store) == 1


def test_statements_with_no_id_or_time_happen_now_and_each_counts(client, context):
    for _ in range(2):
        client.post(PATH, json=statement("ada") | {"id": None, "timestamp": None}, auth=LOGIN)
    year = stored_year(context.store)
    assert [year.as_of_week(week).activity.sum() for week in (3, 4)] == [0, 2]


def test_a_bad_statement_is_kept_and_does_not_make_the_sender_repeat_the_rest(client, context):
    answer = client.post(
        PATH, json=[statement("ada") | {"actor": {}}, statement("bob")], auth=LOGIN
    )
    assert (answer.status_code, clicks_in(context.store), refused(context)) == (200, 1, 1)


@pytest.mark.parametrize("body", [b"", b"{", b'{"hello": 1}', b"[" * 999])
def test_a_body_with_no_statement_is_a_bad_request(client, body):
    assert client.post(PATH, content=body, auth=LOGIN).status_code == 400


def test_a_statement_can_be_put_or_sent_with_attachments(client, context):
    one = statement("ada")
    put = [
        client.put(PATH, params={"statementId": n}, json=one, auth=LOGIN) for n in (one["id"], "x")
    ]
    assert [answer.status_code for answer in put] == [204, 400]
    parts = b"--b\r\nContent-Type: application/json\r\n\r\n%s\r\n--b\r\n\r\nan essay\r\n--b--"
    kind = {"content-type": "multipart/mixed; boundary=b"}
    client.post(
        PATH, content=parts % msgspec.json.encode(statement("zoé")), headers=kind, auth=LOGIN
    )
    assert stored_year(context.store).final().learners.tolist() == ["ada", "zoé"]


def test_a_caliper_sensor_sends_envelopes_with_a_bearer_token(client, context):
    sent, key = envelope(caliper_event("ada")), {"Authorization": f"Bearer {TOKEN}"}
    assert client.post("/caliper", json=sent).status_code == 401
    assert [client.post("/caliper", json=sent, headers=key).status_code for _ in "12"] == [200, 200]
    assert client.post("/caliper", json={"hello": 1}, headers=key).status_code == 400
    assert clicks_in(context.store) == 1


def test_a_put_needs_no_statement_id_and_takes_one_in_capitals(client, context):
    one, other = statement("ada"), statement("ada")
    assert client.put(PATH, json=one, auth=LOGIN).status_code == 204
    named = {"statementId": other["id"].upper()}
    assert client.put(PATH, params=named, json=other, auth=LOGIN).status_code == 204
    assert clicks_in(context.store) == 2


def test_learning_locker_s_full_document_is_the_same_as_its_statement(client, context):
    mark = scored("ada", 5)
    record = {"_id": "5f00", "voided": False, "timestamp": "2026-11-11T00:00Z", "statement": mark}
    assert client.post(PATH, json=record, auth=LOGIN).json() == [mark["id"]]
    client.post(PATH, json={"statements": [mark], "more": ""}, auth=LOGIN)
    assert list(marks_seen(stored_year(context.store), 3).values()) == [0.25]
    assert (queues(context.store).events["repeated"], refused(context)) == (3, 0)


def test_a_forwarded_statement_with_no_timestamp_is_of_the_time_it_was_stored(client, context):
    sent = statement("ada") | {"timestamp": None, "stored": "2026-09-08T10:00:00Z"}
    client.post(PATH, json=sent, auth=LOGIN)
    assert stored_year(context.store).as_of_week(1).activity.sum() == 1


def test_all_that_ralph_forwards_is_stored(context, plan):
    variables = {"TRUSTCAST_DATABASE_URL": context.store.url, "TRUSTCAST_TOKEN": TOKEN}
    variables["TRUSTCAST_READING__COURSE_FILES"] = f'["{plan}"]'
    put, mistake = statement("bob"), scored("ada", 20, "2026-09-26T10:00:00Z")
    with (
        Trustcast(["serve", "--web-only"], variables) as service,
        or_skip(Ralph, f"http://{service.address}{PATH}", TOKEN) as ralph,
    ):
        posted = [statement("ada"), scored("ada", 15), mistake, voiding(mistake)]
        ralph.send("POST", posted)
        ralph.send("PUT", put, statementId=put["id"])
        # Five statements, two implied enrolments and an implied assessment, after the course.
        wait_until(lambda: queues(context.store).events["stored"] == 9, 30, "the statements")
    assert list(marks_seen(stored_year(context.store), 4).values()) == [0.75]
    assert (clicks_in(context.store), refused(context)) == (2, 0)


def test_a_running_service_takes_statements_from_kafka_and_from_moodle(context, plan, kafka):
    topic, url = on_topic(kafka), context.store.url
    variables = {f"TRUSTCAST_KAFKA__{name.upper()}": value for name, value in topic.items()}
    variables |= {"TRUSTCAST_DATABASE_URL": url, "TRUSTCAST_TOKEN": TOKEN}
    variables["TRUSTCAST_READING__COURSE_FILES"] = f'["{plan}"]'
    mistake, listening = scored("ada", 20, "2026-09-26T10:00Z"), context_of(url, kafka=topic)
    messages = [voiding(mistake), scored("ada", 5), envelope(caliper_event("bob"))]
    send(listening.settings.kafka, map(msgspec.json.encode, messages))
    with Trustcast(["serve"], variables) as service:
        catch_up(listening)
        assert service.http.post(PATH, json=[mistake], auth=LOGIN).status_code == 200
    assert list(marks_seen(stored_year(context.store), 4).values()) == [0.25]
    assert (clicks_in(context.store), refused(context)) == (1, 0)
