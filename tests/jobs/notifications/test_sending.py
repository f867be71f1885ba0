import asyncio
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sqlalchemy as sa
from aiosmtpd.smtp import AuthResult

from jobs.notifications.options import MailOptions
from jobs.notifications.sending import send_waiting
from tests.releases.school import School
from tests.support import stores
from tests.support.running import queues
from tests.support.smtp_sink import SmtpSink
from trustcast.store import outbox, tables
from trustcast.store.database import Store

MAIL = outbox.Mail("Confiance en baisse\r\nBcc: other@school.example", "Élèves", "<p>Élèves</p>")
A, B, C = (f"{name}@school.example" for name in "abc")


@pytest.fixture
def one_store(tmp_path):
    """For what does not depend on the kind of database."""
    return stores.opened(f"sqlite:///{tmp_path}/store.db")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "server.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=sink -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", file, "-out", file], check=True)
    return file


@pytest.fixture
def tls(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


def queue(store, recipients=(A, B)):
    with store.write() as db:
        outbox.add(db, recipients, MAIL)


def send(store, sink, lease=60, **options):
    return send_waiting(store, MailOptions(host=sink.host, port=sink.port, **options), lease)


def end_backoff(store):
    with store.write() as db:
        db.execute(sa.update(tables.outbox).values(not_before=0))


def last_error(store):
    with store.read() as db:
        return outbox.backlogs(db)[0].error


def rejected(store):
    with store.read() as db:
        return [(mail.recipients, mail.error) for mail in outbox.rejected(db)]


def refuse_recipients(sink, codes):
    async def answer(server, session, envelope, address, options):
        if address in codes:
            return f"{codes[address]} no mail for {address}"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    sink.handle_RCPT = answer
    sink.restart()


def delivered(sink):
    return [message.recipients for message in sink.messages]


def test_a_mail_waits_while_the_server_is_away_and_then_goes_once(store, smtp):
    queue(store)
    smtp.stop()
    assert send(store, smtp) == 0
    assert "refused" in last_error(store)
    smtp.start()
    end_backoff(store)
    assert [send(store, smtp), send(store, smtp)] == [1, 0]
    [message] = smtp.messages
    assert message.recipients == [A, B]
    assert message["Bcc"] is None
    assert message.get_body(("plain",)).get_content().strip() == "Élèves"


def test_only_a_temporary_refusal_is_tried_again_and_no_address_is_logged(store, smtp, caplog):
    refuse_recipients(smtp, codes := {B: 452, C: 550})
    queue(store, [A, B, C])
    send(store, smtp)
    assert queues(store).unsent == 1
    codes.clear()
    assert send(store, smtp) == 0
    end_backoff(store)
    send(store, smtp)
    assert delivered(smtp) == [[A], [B]]
    assert rejected(store) == [([C], "the server refused the recipient with 550")]
    assert (queues(store).unsent, queues(store).oldest_unsent) == (0, None)
    logged = " ".join(r.getMessage() for r in caplog.records if r.name.startswith("jobs."))
    assert "452" in logged and "550" in logged
    assert "school.example" not in logged

    with store.write() as db:
        assert outbox.retry_rejected(db) == 1
    send(store, smtp)
    assert delivered(smtp) == [[A], [B], [C]]
    assert len({message["Message-ID"] for message in smtp.messages}) == 1


@pytest.mark.parametrize(
    ("command", "code", "permanent"),
    [
        *[(command, 550, True) for command in ("MAIL", "RCPT", "DATA")],
        *[(command, 451, False) for command in ("MAIL", "RCPT", "DATA")],
        ("DATA", 552, True),
        ("RCPT", 552, False),
        ("RCPT", 421, False),
        ("MAIL", 530, False),
    ],
)
def test_a_reply_decides_whether_everyone_is_tried_again(one_store, smtp, command, code, permanent):
    async def refuse(*_):
        return f"{code} No"

    setattr(smtp, f"handle_{command}", refuse)
    smtp.restart()
    queue(one_store)
    assert send(one_store, smtp) == 0
    assert [to for to, _ in rejected(one_store)] == [[A, B]] * permanent
    with one_store.read() as db:
        pending = db.scalars(sa.select(tables.outbox.c.recipients).where(outbox.PENDING))
        assert sorted(to for each in pending for to in each) == [A, B] * (not permanent)


def test_a_server_that_is_slow_after_data_gets_the_mail_once_from_two_senders(one_store, smtp):
    received, accept = Event(), smtp.handle_DATA

    async def accept_slowly(*arguments):
        answer = await accept(*arguments)
        received.set()
        await asyncio.sleep(12)
        return answer

    smtp.handle_DATA = accept_slowly
    smtp.restart()
    queue(one_store)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(send, one_store, smtp, lease=4)
        assert received.wait(60)
        while not first.done():
            assert send(one_store, smtp, lease=4) == 0
            Event().wait(0.2)
    assert (first.result(), len(smtp.messages), queues(one_store).unsent) == (1, 1, 0)


def test_a_bad_answer_to_quit_does_not_repeat_the_mail(one_store, smtp):
    async def fail(*_):
        return "451 Broken"

    smtp.handle_QUIT = fail
    smtp.restart()
    queue(one_store)
    assert (send(one_store, smtp), queues(one_store).unsent) == (1, 0)


@pytest.mark.parametrize("utf8", [False, True])
def test_an_address_that_is_not_ascii_holds_up_nobody_else(one_store, utf8):
    queue(one_store, recipients := [A, "zoé@school.example", B])
    with SmtpSink(enable_SMTPUTF8=utf8) as sink:
        send(one_store, sink)
    assert delivered(sink) == [recipients if utf8 else [A, B]]
    assert [(to, "SMTPUTF8" in why) for to, why in rejected(one_store)] == (
        [] if utf8 else [(["zoé@school.example"], True)]
    )


@pytest.mark.parametrize("password", ["plain", "clé secrète"])
@pytest.mark.parametrize("missing", ["PLAIN", "LOGIN"])
def test_any_password_works_and_a_wrong_one_loses_no_mail(one_store, tls, password, missing):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given == (b"ada", password.encode()), handled=False)

    options = {"tls_context": tls, "auth_required": True, "auth_exclude_mechanism": [missing]}
    queue(one_store)
    with SmtpSink(authenticator=check, **options) as sink:
        account = {"security": "starttls", "username": "ada"}
        assert send(one_store, sink, password=f"{password}?", **account) == 0
        assert "smtp.password with 535" in last_error(one_store)
        end_backoff(one_store)
        assert send(one_store, sink, password=password, **account) == 1


def test_port_465_means_tls_from_the_start(one_store, tls):
    assert MailOptions(host="mail.school.example").encryption == "starttls"
    security = MailOptions(host="localhost", port=465).encryption
    queue(one_store)
    with SmtpSink(ssl_context=tls) as sink:
        assert send(one_store, sink, security=security) == 1


def test_the_wrong_kind_of_tls_is_named(one_store, smtp, tls):
    queue(one_store)
    with SmtpSink(ssl_context=tls) as sink:
        assert send(one_store, sink) == 0
    assert 'set smtp.security to "tls"' in last_error(one_store)
    end_backoff(one_store)
    assert send(one_store, smtp, security="tls") == 0
    assert 'set smtp.security to "starttls"' in last_error(one_store)


def test_nothing_is_sent_in_the_clear_when_starttls_is_required(one_store, smtp):
    queue(one_store)
    assert send(one_store, smtp, security="starttls") == 0
    assert "STARTTLS" in last_error(one_store)
    assert smtp.messages == []


def test_a_rejection_shows_in_status_and_metrics_and_the_outbox_is_not_stuck(smtp, tmp_path):
    def metrics():
        lines = school.client().get("/metrics").text.splitlines()
        return dict(line.split() for line in lines if line.startswith("trustcast_outbox"))

    refuse_recipients(smtp, codes := {B: 550})
    with School(url := f"sqlite:///{tmp_path}/store.db", tmp_path, "2026-11-09") as school:
        queue(Store(url), [B])
        school.command("run", smtp=smtp)
        school.move_to("2026-11-09T23:00")
        assert re.search(f"{B}: Confiance.*550", school.command("status"), re.DOTALL)
        assert metrics() == {
            "trustcast_outbox_pending": "0.0",
            "trustcast_outbox_age_seconds": "0.0",
            "trustcast_outbox_rejected": "1.0",
            "trustcast_outbox_rejected_recently": "1.0",
        }
        school.move_to("2026-11-10T01:00")
        assert metrics()["trustcast_outbox_rejected_recently"] == "0.0"
        codes.clear()
        school.command("mail", "retry")
        school.command("run", smtp=smtp)
        assert delivered(smtp) == [[B]]
        assert "rejected" not in school.command("status")
