"""What a command or a request works with: the settings and the store that they name."""

from dataclasses import dataclass

from service.settings import Settings, load
from trustcast.store import simulated
from trustcast.store.database import Connection, Store
from trustcast.store.events.writer import EventWriter


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    writer: EventWriter

    @classmethod
    def open(cls, chosen: Settings | None = None) -> "Context":
        chosen = chosen or load()
        store = Store(chosen.database_url.get_secret_value())
        return cls(chosen, store, EventWriter(store))

    @property
    def demo(self) -> bool:
        """Whether the store holds the simulated school and nothing else, at this moment."""
        with self.store.read() as db:
            return simulated.is_simulated(db)

    def learner_page(self, db: Connection, course: str) -> bool:
        """Whether a course shows learners their own page. The simulated school's all do."""
        return self.settings.options(course).learner_page or simulated.is_simulated(db)
