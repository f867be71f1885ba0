"""What the access log costs a page, and what retention does to predictions. Simulated data.

python -m benchmarks.privacy [log] [predictions] [large]
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import seconds
from jobs.simulator.years import school
from jobs.weekly.redo import request_redo
from service import retention, tasks
from service.context import Context
from service.settings import Settings
from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.access_log import entries, inbox, reading
from trustcast.store.access_log.entries import Entry
from trustcast.store.runs import results

YEAR = YearId("physics", "2026")


@contextmanager
def _opened() -> Iterator[Context]:
    with TemporaryDirectory() as folder:
        yield Context.open(Settings(database_url=f"sqlite:///{folder}/s.db"), create=True)


def log() -> None:
    ids = [f"s{number:07}" for number in range(0, 700_000, 7)]
    with _opened() as context:
        store, recorder = context.store, context.command_log
        for shown in (ids[:50], ids):
            taken = seconds(lambda shown=shown: recorder.view("list", YEAR, shown), 21)
            print(f"Recording a list of {len(shown):,}: {1000 * taken:.1f} ms")
        inbox.file(store)
        lists = [
            Entry(recorder.actor, "view", "list", YEAR, ids[n : n + 50]) for n in range(50_000)
        ]
        with store.write() as db:
            entries.add(db, lists)
        with store.read() as db:
            taken = seconds(lambda: reading.page(db, reading.Filter(ids[777]), 0, 100))
        size = Path(str(store.engine.url.database)).stat().st_size / 2**20
        print(
            f"Finding a learner among 50,000 different lists of 50: {taken:.2f} s; {size:.0f} MiB"
        )


def predictions() -> None:
    for learners in (40, 600):
        changes = pd.concat(_change(learners, seed) for seed in range(3))
        risk, moved = changes.risk.abs(), changes.moved.mean()
        print(
            f"{learners} learners a year: risk of not passing moves by {risk.mean():.3f} on "
            f"average and {risk.max():.3f} at most; {moved:.1%} change class"
        )


def _change(learners: int, seed: int) -> pd.DataFrame:
    """Weeks 1 to 6 of 12, before and after both past years are anonymised."""
    with _opened() as context:
        for batch in school(courses=1, learners=learners, weeks=12, fault=None, seed=seed, week=6):
            context.writer.append(batch)
        (outcome,) = tasks.run_due(context, clock.now())

        def predicted() -> pd.DataFrame:
            with context.store.read() as db:
                return pd.concat(results.sheet(db, outcome.name, w) for w in outcome.published)

        before = predicted()
        assert [x.obstacle for x in retention.anonymise(context, 0, context.command_log)] == [
            None
        ] * 2
        request_redo(context.store, *outcome.name, 1)
        tasks.run_due(context, clock.now())
        after = predicted()
    risk = after.risk_not_pass.to_numpy() - before.risk_not_pass.to_numpy()
    return pd.DataFrame({"risk": risk, "moved": np.not_equal(after.predicted, before.predicted)})


def large() -> None:
    with _opened() as context:
        for batch in school(courses=1, learners=20_000, past_years=0, fault=None, week=50):
            context.writer.append(batch)
        started = time.process_time()
        (outcome,) = retention.anonymise(context, 0, context.command_log)
        taken = time.process_time() - started
    print(
        f"Anonymising {outcome.learners:,} learners, {outcome.year.events:,} events: {taken:.0f} s"
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (log, predictions, large)}
    for name in sys.argv[1:] or parts:
        parts[name]()
