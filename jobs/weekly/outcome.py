"""What one pass of the scheduler did for one year."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trustcast.course.calendar import weeks_in_words
from trustcast.events.batch import YearId
from trustcast.store.runs.revisions import Cause, Revision

_CAUSES: dict[Cause, str] = {
    "late_data": "late data arrived",
    "undo": "events were taken back",
    "calendar": "the calendar changed",
    "classes": "the classes changed",
    "pass_mark": "the pass mark changed",
    "redo": "it was asked for",
}


@dataclass
class Outcome:
    name: YearId
    published: list[int] = field(default_factory=list)  # for the first time
    revised: list[int] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)  # of the revision
    closed: bool = False
    rests_on: str = ""  # where the course has little history of its own
    message: str | None = None  # why some weeks were not published
    failed: bool = False
    interrupted: bool = False  # its inputs changed under it, so it has to start again

    def describe(self) -> str:
        """What happened, in a line; empty if nothing did."""
        parts = [
            self.causes and _revision(self.revised, self.withdrawn, self.causes),
            self.published and f"published {weeks_in_words(self.published)}",
            self.rests_on and f"with little history, it rests on {self.rests_on}",
            self.closed and "published the realised view",
            f"the run failed: {self.message}" if self.failed else self.message,
        ]
        line = "; ".join(part for part in parts if part and isinstance(part, str))
        return line and f"{' '.join(self.name)}: {line}"


def in_words(revision: Revision) -> str:
    gone = revision.withdrawn_from or revision.last_week + 1
    revised, withdrawn = range(revision.first_week, gone), range(gone, revision.last_week + 1)
    return _revision(revised, withdrawn, [revision.cause])


def _revision(revised: Sequence[int], withdrawn: Sequence[int], causes: Sequence[Cause]) -> str:
    done = [f"ran {weeks_in_words(revised)} again"] if revised else []
    done += [f"withdrew {weeks_in_words(withdrawn)}"] if withdrawn else []
    return f"{' and '.join(done)}, because {' and '.join(_CAUSES[each] for each in causes)}"
