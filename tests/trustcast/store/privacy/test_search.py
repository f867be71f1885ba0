"""Export and erasure find sheets that outlive a learner's events."""

from datetime import UTC, datetime

from jobs.simulator.years import school
from service import tasks
from tests.support.running import context_of
from trustcast.store.events import imports
from trustcast.store.privacy import erasure, export

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
LEARNER = "sim-physics-2026-0001"


def test_predictions_are_found_after_the_import_of_their_events_is_undone(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    context = context_of(f"sqlite:///{tmp_path}/store.db")
    batches = school(courses=1, learners=12, weeks=6, past_years=0, fault=None, week=3)
    imports.run(context.writer, batches, "school.csv")
    tasks.run_due(context, NOW)

    def held():
        with context.store.read() as db:
            return export.export(db, LEARNER)["held"]

    sheets = held()["sheets"]
    imports.undo(context.writer)
    assert sheets and held()["sheets"] == sheets and not held()["events"]
    erasure.erase(context.writer, [LEARNER])
    assert not held()["sheets"]
