"""Senders in the access log. A stream would drown it, so each token is recorded once an hour."""

from trustcast import clock
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Store


class SenderLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_hour: dict[str, str] = {}

    def record(self, token_name: str) -> None:
        hour = f"{clock.now():%Y-%m-%d %H}"
        if self._last_hour.get(token_name) != hour:
            log = Recorder(self._store, Actor(token_name, "token"))
            log.record("change", "events sent in this hour")
            self._last_hour[token_name] = hour
