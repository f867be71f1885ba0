"""What is fetched from a provider or a platform."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import requests
from fastapi import HTTPException
from joserfc.errors import JoseError

TIMEOUT_SECONDS = 5
KEEP_SECONDS = 3600  # a key that is withdrawn works for this long at most
RETRY_SECONDS = 10
_UNAVAILABLE = "Your school’s sign-in service cannot be reached just now. Try again in a minute."
log = logging.getLogger(__name__)
Content = TypeVar("Content")


@contextmanager
def unavailable_on_failure(url: str) -> Iterator[None]:
    """The operator's log gets the cause, and the visitor a page that says to try again."""
    try:
        yield
    except (requests.RequestException, JoseError, ValueError, LookupError, TypeError) as error:
        log.warning("Sign-in: %s cannot be used: %s: %s", url, type(error).__name__, error)
        raise HTTPException(503, _UNAVAILABLE) from None


class CachedDocument(Generic[Content]):
    """Public JSON. A process asks for it once in RETRY_SECONDS at most, whatever it is sent."""

    def __init__(self, url: str, parse: Callable[[Any], Content]) -> None:
        self._url, self._parse = url, parse
        self._lock = threading.Lock()
        self._content: Content | None = None
        self._fetched_at = self._tried_at = -math.inf

    def get(self, *, refresh: bool = False) -> Content:
        if refresh or not self._is_fresh():
            with self._lock:
                if time.monotonic() - self._tried_at >= RETRY_SECONDS:
                    self._fetch()
        if self._content is None or not self._is_fresh():
            raise HTTPException(503, _UNAVAILABLE)
        return self._content

    def _is_fresh(self) -> bool:
        return time.monotonic() - self._fetched_at < KEEP_SECONDS

    def _fetch(self) -> None:
        try:
            with unavailable_on_failure(self._url):
                response = requests.get(self._url, timeout=TIMEOUT_SECONDS)
                response.raise_for_status()
                self._content = self._parse(response.json())
            self._fetched_at = time.monotonic()
        finally:
            self._tried_at = time.monotonic()
