"""A form as it arrives: checked, handled once, and kept as a draft if it is not handled."""

import asyncio
import hashlib
import hmac
import time
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from cryptography.fernet import Fernet
from fastapi import Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from service.access import cookie
from service.access.roles import visitor
from service.forms import tickets
from trustcast.errors import InputError, StoreUnavailableError
from trustcast.store import roster
from trustcast.store.database import Connection, Store
from trustcast.store.forms import drafts, receipts

Handler = Callable[[Request], Awaitable[Response]]
# For a handler that removes access or data. The macro `asks_first` in forms.html sends it.
Confirmed = Annotated[Literal["yes"], Form(alias="confirm")]
DRAFT_HEADER = "trustcast-draft"  # forms.js sets it to save a form and not send it
_WAIT_SECONDS = 60


class _ShowAgainError(Exception):
    """A form from before sign-in whose cookie has changed, as when a link is opened in two tabs."""

    def __init__(self, page: str) -> None:
        self.page = page


async def submit(request: Request, handle: Handler) -> Response:
    form = await request.form()
    ticket = await run_in_threadpool(tickets.unseal, request, str(form.get("ticket", "")))
    request.state.form_page = ticket and ticket.page
    submission = _Submission(request, form, await request.body(), ticket)
    if DRAFT_HEADER in request.headers:
        await run_in_threadpool(submission.keep_draft)
        return Response(status_code=204 if ticket else 403)
    try:
        return await _once(submission, handle)
    except _ShowAgainError as error:
        return RedirectResponse(error.page, 303)
    except Exception:
        await run_in_threadpool(submission.keep_draft)
        raise


async def _once(submission: "_Submission", handle: Handler) -> Response:
    """A repeat waits for the first, and gets its answer. One that failed may be tried again."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (answer := await run_in_threadpool(submission.earlier_answer)):
        if await run_in_threadpool(submission.claim):
            try:
                answer = await handle(submission.request)
                return answer
            finally:
                await run_in_threadpool(submission.finish, answer)
        if time.monotonic() > deadline:
            raise HTTPException(503, "This form is still being handled. Look again in a moment.")
        await asyncio.sleep(0.1)
    return answer


class _Submission:
    def __init__(
        self, request: Request, form: FormData, body: bytes, ticket: tickets.Ticket | None
    ) -> None:
        self.request, self._form, self._ticket = request, form, ticket
        self._store: Store = request.app.state.context.store
        # The answer may name a learner or hold a session. Its key is the form, which is not kept.
        key = hashlib.sha256(request.scope["raw_path"] + b"\n" + body).digest()
        self._cipher, self._digest = Fernet(urlsafe_b64encode(key)), hashlib.sha256(key).hexdigest()

    def earlier_answer(self) -> Response | None:
        """Only for the browser that sent the form, with the cookie of before or of after."""
        with self._store.read() as db:
            stored = receipts.answer(db, self._digest)
        if stored is None:
            return None
        location, secret = msgspec.json.decode(self._cipher.decrypt(stored))
        if _same(secret, cookie.secret(self.request)) or self._has_token():
            cookie.replace(self.request, secret)
        else:
            self._authenticate()
        return RedirectResponse(location, 303)

    def claim(self) -> bool:
        self._authenticate()
        with self._store.write() as db:
            return receipts.claim(db, self._digest)

    def finish(self, response: Response | None) -> None:
        """A redirect means that the form was taken. The visitor gets it even if this fails."""
        with suppress(StoreUnavailableError), self._store.write() as db:
            if response is None or response.status_code != 303:
                receipts.release(db, self._digest)
                return
            answer = msgspec.json.encode(
                [response.headers["location"], cookie.secret(self.request)]
            )
            receipts.record(db, self._digest, self._cipher.encrypt(answer).decode())
            self._save(db, None)

    def keep_draft(self) -> None:
        if self._ticket and self._ticket.draft:
            names = self._form.keys() - {"csrf", "ticket"}
            with self._store.write() as db:
                self._save(db, {name: list(map(str, self._form.getlist(name))) for name in names})

    def _save(self, db: Connection, fields: drafts.Fields | None) -> None:
        if not (ticket := self._ticket) or not ticket.draft or not ticket.owner:
            return
        with suppress(InputError):  # nothing is kept about a learner who has been erased
            if ticket.about:
                roster.lock_learner(db, *ticket.about)
            learner = ticket.about[1] if ticket.about else None
            draft = drafts.Draft(ticket.draft, ticket.owner, ticket.action, learner, fields)
            drafts.save(db, draft, ticket.copy)

    def _has_token(self) -> bool:
        return _same(str(self._form.get("csrf")), cookie.form_token(self.request))

    def _was_shown_to_another(self) -> bool:
        """A launch changes who the visitor of a year's pages is, but not the browser's token."""
        owner = self._ticket and self._ticket.owner
        if not (
            owner and "year" in self.request.path_params and cookie.launch_secret(self.request)
        ):
            return False
        person = visitor(self.request, self.request.app.state.context)
        return person is None or person.key != owner

    def _authenticate(self) -> None:
        """The CSRF check. A form from an earlier session is good for the same person."""
        if self._has_token() and not self._was_shown_to_another():
            return
        if self._ticket:
            if self._ticket.owner is None:
                raise _ShowAgainError(self._ticket.page)
            person = visitor(self.request, self.request.app.state.context)
            if person is None:
                raise HTTPException(401)
            if person.key == self._ticket.owner:
                return
        raise HTTPException(403, "The form is out of date. Go back, reload and send it again.")


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(), other.encode())
