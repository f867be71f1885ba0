"""Delivers one message to Teams, Slack or a webhook, through Apprise.

A channel's URL is a secret, and the libraries' logs and errors may quote it. So their logs are
dropped, and of a failure only the HTTP status is kept.
"""

import logging
import re

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat

from trustcast.store.outbox import DeliveryFailure, LeasedMail

_TIMEOUT_SECONDS = 120
_STATUS = re.compile(r"error=(\d{3})\b")
_BAD_MESSAGE = {"400", "413", "422"}  # any other status says nothing against the message
_ASSET = AppriseAsset(
    app_id="Trustcast", app_desc="Trustcast", app_url="", image_url_mask="", image_url_logo=""
)

for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).setLevel(logging.WARNING)


def check(url: str) -> None:
    if _service(url) is None:
        raise ValueError(
            "Apprise does not know this URL. Give a Teams workflow's or a Slack webhook's own "
            "address, or jsons://HOST/PATH for a plain webhook (json:// without TLS)"
        )


def deliver(mail: LeasedMail, url: str) -> DeliveryFailure | None:
    if (service := _service(url)) is None:
        return DeliveryFailure("Apprise does not know its URL")
    if hasattr(service, "payload_extras") and hasattr(service, "headers"):  # a plain webhook
        service.payload_extras["id"] = service.headers["Idempotency-Key"] = mail.message_id
    body = f"{mail.text.rstrip()}\n\nid: {mail.message_id}"
    result = Apprise(service, asset=_ASSET).notify(
        body,
        mail.subject,
        body_format=NotifyFormat.TEXT,
        timeout=_TIMEOUT_SECONDS,
        log_level=logging.WARNING,
    )
    if result:
        return None
    if status := _STATUS.search(" ".join(entry.message for entry in result.logs())):
        return DeliveryFailure(f"it answered {status[1]}", status[1] in _BAD_MESSAGE)
    return DeliveryFailure("it could not be reached, or did not answer")


def _service(url: str) -> NotifyBase | None:
    return Apprise.instantiate(url.strip(), asset=_ASSET)
