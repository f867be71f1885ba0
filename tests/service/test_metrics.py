from datetime import UTC, datetime

from jobs.simulator.years import school
from service import metrics, tasks
from tests.support.running import context_of
from trustcast.store.events import imports

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)


def test_a_course_s_series_go_as_soon_as_its_import_is_undone(database_url, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    context = context_of(database_url)
    events = school(courses=1, learners=40, weeks=6, past_years=1, fault=None, week=2)
    imports.run(context.writer, events, "school.csv")
    tasks.run_due(context, NOW)
    assert b'trustcast_trust_level{course="physics"' in metrics.exposition(context)
    imports.undo(context.writer)
    assert b"physics" not in metrics.exposition(context)
