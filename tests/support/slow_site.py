"""The pages served from a thread, over HTTP or HTTPS, with a delay on the answers to forms."""

import asyncio
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import Response

from service.forms.submission import DRAFT_HEADER
from tests.support.process import HOST
from tests.support.waiting import wait_until

DELAY = 0.3
# The second click waits for the first to arrive, or the browser would send only one.
CLICK_TWICE = """button => {
  button.click();
  fetch("/first-has-arrived").then(() => button.click());
}"""


class SlowAnswers:
    """Wraps an application. `answers` has the status and location of each form that was sent."""

    def __init__(self, app):
        self.app = app
        self.expect(1)

    def expect(self, forms):
        """Hold every answer until this many forms have arrived."""
        self.expected, self.arrived, self.answers = forms, 0, []

    async def __call__(self, scope, receive, send):
        if scope["path"] == "/first-has-arrived":
            await self._until(1)
            return await Response()(scope, receive, send)
        if scope["method"] != "POST" or DRAFT_HEADER.encode() in dict(scope["headers"]):
            return await self.app(scope, receive, send)

        async def counted():
            message = await receive()
            self.arrived += message["type"] == "http.request" and not message["more_body"]
            return message

        async def delayed(message):
            if message["type"] == "http.response.start":
                await asyncio.sleep(DELAY if self.expected > 1 else 0)
                await self._until(self.expected)
                self.answers.append((message["status"], dict(message["headers"]).get(b"location")))
            await send(message)

        return await self.app(scope, counted, delayed)

    async def _until(self, forms):
        async with asyncio.timeout(60):
            while self.arrived < forms:
                await asyncio.sleep(0.01)


def certificate(folder):
    """A file with a key and its self-signed certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = folder / "site.pem"
    path.write_bytes(private + unsigned.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


@contextmanager
def serving(app, port, certificate=None):
    config = uvicorn.Config(
        app, HOST, port, lifespan="off", log_config=None, ssl_certfile=certificate
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_until(lambda: server.started, what="the site")
        yield
    finally:
        server.should_exit = server.force_exit = True
        thread.join()
