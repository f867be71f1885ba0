"""Posted events on their way to the store, on threads that no other route uses.

Posts to the same years share a lane and are written in turn, so a locked year occupies one thread
however many posts wait for it. A post waits while its lane moves, and gets 503 once it has stalled.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from trustcast import limits
from trustcast.errors import StoreUnavailableError
from trustcast.events.batch import Batch, YearId
from trustcast.store.events.writer import EventWriter, IngestResult, Transaction

STALL_SECONDS = 4
_PARSERS, _WRITERS = 2, 8
_WAITING_BYTES = 8 * limits.BODY_BYTES


class _AbandonedError(Exception):
    """The sender was answered with 503, so the transaction must be rolled back."""


@dataclass(eq=False)
class _Post:
    batch: Batch
    # It can be cancelled until its transaction is about to commit.
    result: "Future[IngestResult]" = field(default_factory=Future)


@dataclass
class _Lane:
    posts: deque[_Post] = field(default_factory=deque)
    last_moved: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(self, writer: EventWriter) -> None:
        self._writer = writer
        self._parsers = ThreadPoolExecutor(_PARSERS, "parse")
        self._writers = ThreadPoolExecutor(_WRITERS, "write")
        self._lanes: dict[frozenset[YearId], _Lane] = {}
        self._waiting_bytes = 0
        self._lock = threading.Lock()

    async def store(self, body: bytes, parse: Callable[[bytes], Batch]) -> IngestResult:
        """Raises `StoreUnavailableError` only if nothing of the body is, or will be, stored."""
        try:
            if self._add_waiting(len(body)) > _WAITING_BYTES:
                raise StoreUnavailableError("too much is waiting to be stored")
            post = _Post(await asyncio.wrap_future(self._parsers.submit(parse, body)))
            return await self._wait(post, self._enqueue(post))
        finally:
            self._add_waiting(-len(body))

    def _add_waiting(self, size: int) -> int:
        with self._lock:
            self._waiting_bytes += size
            return self._waiting_bytes

    def _enqueue(self, post: _Post) -> _Lane:
        years = frozenset(post.batch.years)
        with self._lock:
            if years not in self._lanes:
                self._lanes[years] = _Lane()
                self._writers.submit(self._drain, years)
            self._lanes[years].posts.append(post)
            return self._lanes[years]

    async def _wait(self, post: _Post, lane: _Lane) -> IngestResult:
        result = asyncio.wrap_future(post.result)
        while (
            not result.done() and (left := lane.last_moved + STALL_SECONDS - time.monotonic()) > 0
        ):
            await asyncio.wait([result], timeout=left)
        if not post.result.cancel():
            return await result
        with self._lock:
            if post in lane.posts:
                lane.posts.remove(post)
        raise StoreUnavailableError("another write holds the store")

    def _drain(self, years: frozenset[YearId]) -> None:
        while True:
            with self._lock:
                lane = self._lanes[years]
                if not lane.posts:
                    del self._lanes[years]
                    return
                post = lane.posts.popleft()
            self._write(post)
            lane.last_moved = time.monotonic()

    def _write(self, post: _Post) -> None:
        def confirm() -> None:
            if not _claim(post):
                raise _AbandonedError

        def append(transaction: Transaction) -> IngestResult:
            transaction.before_commit = confirm
            transaction.append(post.batch)
            return transaction.result

        try:
            post.result.set_result(self._writer.retrying(append))
        except Exception as error:
            if _claim(post):
                post.result.set_exception(error)


def _claim(post: _Post) -> bool:
    """Make the post impossible to cancel. False if it is cancelled already."""
    result = post.result
    return not result.cancelled() and (result.running() or result.set_running_or_notify_cancel())


async def _intake(request: Request) -> Intake:
    intake: Intake = request.app.state.intake
    return intake


CurrentIntake = Annotated[Intake, Depends(_intake)]
