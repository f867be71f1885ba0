"""What one sync did."""

from dataclasses import dataclass, field

from trustcast.store.access_log.entries import Actor
from trustcast.store.moodle.records import SyncedCourse

ACTOR = Actor("Moodle sync", "job")  # in the access log


@dataclass
class SyncResult:
    courses: dict[int, SyncedCourse] = field(default_factory=dict)  # all chosen, by Moodle's id
    read: set[int] = field(default_factory=set)
    stored: int = 0
    removed: int = 0
    renamed: int = 0
    erased: set[int] = field(default_factory=set)  # Moodle's ids of those who were left out
    shared: set[tuple[int, ...]] = field(default_factory=set)  # accounts with one ID number
    notes: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[SyncedCourse]:
        return [each for each in self.courses.values() if each.state.problem]
