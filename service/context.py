"""What a command or a request works with: the settings and the store that they name."""

import getpass
import logging
import os
import weakref
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from service.settings import Settings, load
from trustcast.store import simulated
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection, NoStoreError, Store
from trustcast.store.events.writer import EventWriter

log = logging.getLogger(__name__)


def command_actor() -> Actor:
    try:
        return Actor(os.environ.get("SUDO_USER") or getpass.getuser(), "command line")
    except (KeyError, OSError):  # a container's user may have no name
        return Actor(f"uid {os.getuid()}", "command line")


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    writer: EventWriter

    @classmethod
    def open(cls, settings: Settings | None = None, *, create: bool = False) -> "Context":
        """Only a command that adds to a store may `create` one."""
        settings = settings or load()
        store = Store(settings.database_url.get_secret_value(), create=create)
        if store.is_new:
            log.warning("Made a new store: %s", store)
        return cls(settings, store, EventWriter(store))

    @classmethod
    def open_for_dry_run(cls) -> "Context":
        """The store or, if there is none yet, an empty one that is deleted afterwards."""
        settings = load()
        try:
            return cls.open(settings)
        except NoStoreError:
            folder = TemporaryDirectory(prefix="trustcast-")
            store = Store(f"sqlite:///{folder.name}/empty.db")
            weakref.finalize(store, folder.cleanup)
            return cls(settings, store, EventWriter(store))

    @property
    def demo(self) -> bool:
        """Whether the store holds the simulated school and nothing else, at this moment."""
        with self.store.read() as db:
            return simulated.is_simulated(db)

    @property
    def command_log(self) -> Recorder:
        """The access log for a command, under the system account that runs it."""
        return Recorder(self.store, command_actor())

    def learner_page(self, db: Connection, course: str) -> bool:
        """Whether a course shows learners their own page. The simulated school's all do."""
        return self.settings.options(course).learner_page or simulated.is_simulated(db)
