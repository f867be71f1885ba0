"""`/metrics` with 500 running courses, beside 50."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

from fastapi.testclient import TestClient

from benchmarks.measuring import Row, seconds
from jobs.replay.run import replay
from jobs.simulator.years import school
from jobs.weekly import summary
from service.app import create_app
from tests.support.running import context_of
from trustcast.state.in_memory import InMemoryYears
from trustcast.store.runs import results


def measure() -> Iterator[Row]:
    """One simulated course is replayed to week 30, and stored under many names."""
    batches = list(school(courses=1, learners=60, past_years=1, week=30))
    years = InMemoryYears(batches)
    played, taken = replay(years, max(years)), []
    with tempfile.TemporaryDirectory() as folder:
        context = context_of(f"sqlite:///{folder}/store.db")
        client = TestClient(create_app(context))
        for numbers in (range(50), range(50, 500)):
            for name in (max(years)._replace(course=f"course-{number}") for number in numbers):
                with context.writer.transaction() as transaction:
                    for batch in batches:
                        if events := batch.years.get(max(years)):
                            transaction.append(replace(batch, years={name: events}))
                    for week in played.weeks:
                        due = played.year.due_at(week.week)
                        results.publish(transaction.db, name, week, due, 1, "service")
            summary.refresh(context.store, context.settings.options)
            assert client.get("/metrics").text.count("_at_risk{") == numbers.stop
            taken.append(seconds(lambda: client.get("/metrics")))
    few, many = taken
    ratio = f"{many / few:.1f}× the time"
    yield Row(
        "`/metrics`, 500 courses", f"{many:.2f} s", f"50 courses: {few:.2f} s", ratio, "≤ 12×"
    )
