import time

from jobs.notifications.options import MailOptions
from jobs.notifications.sending import send_waiting
from tests.support.running import queues
from trustcast.store import outbox

MAIL = outbox.Mail("Confiance en baisse\r\nBcc: other@school.example", "Élèves", "<p>Élèves</p>")


def queue(store, recipients=("a@school.example", "b@school.example")):
    with store.write() as db:
        outbox.add(db, recipients, MAIL)


def later(monkeypatch):
    moment = time.time() + outbox.LONGEST_WAIT_SECONDS
    monkeypatch.setattr(outbox.time, "time", lambda: moment)


def test_a_mail_waits_while_the_server_is_away_and_then_goes_once(store, smtp, monkeypatch):
    options = MailOptions(host=smtp.host, port=smtp.port)
    queue(store)
    smtp.stop()
    assert send_waiting(store, options) == 0
    assert "refused" in queues(store).mail_error
    smtp.start()
    later(monkeypatch)
    assert [send_waiting(store, options), send_waiting(store, options)] == [1, 0]
    [message] = smtp.messages
    assert message.recipients == ["a@school.example", "b@school.example"]
    assert message["Bcc"] is None
    assert message.get_body(("plain",)).get_content().strip() == "Élèves"


def test_only_a_refused_recipient_is_tried_again_and_is_not_logged(
    store, smtp, monkeypatch, caplog
):
    async def full_mailbox(server, session, envelope, address, options):
        if address in full:
            return f"452 {address} is full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    full, smtp.handle_RCPT = {"b@school.example"}, full_mailbox
    smtp.restart()
    options = MailOptions(host=smtp.host, port=smtp.port)
    queue(store)
    send_waiting(store, options)
    full.clear()
    later(monkeypatch)
    send_waiting(store, options)
    assert [message.recipients for message in smtp.messages] == [
        ["a@school.example"],
        ["b@school.example"],
    ]
    logged = [
        record.getMessage()
        for record in caplog.records
        if record.name == "jobs.notifications.sending"
    ]
    assert "452" in logged[0]
    assert "school.example" not in logged[0]


def test_nothing_is_sent_in_the_clear_when_starttls_is_required(store, smtp):
    queue(store)
    assert (
        send_waiting(store, MailOptions(host=smtp.host, port=smtp.port, security="starttls")) == 0
    )
    assert "STARTTLS" in queues(store).mail_error
    assert smtp.messages == []
