"""Import, the weekly run and each page at 100,000 learners a year, beside 10,000."""

import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import TRUSTCAST, Row, run, seconds
from jobs.simulator.years import school
from service.app import create_app
from service.context import Context
from tests.support.visiting import add_user, signed_in
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.store.privacy import consent
from trustcast.store.runs import results

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
NAME = YearId("physics", "2026")
COURSE = "/courses/physics/2026"
PAGES = {
    "all courses": "/",
    "course": COURSE,
    "class": f"{COURSE}/learners",
    "class as CSV": f"{COURSE}/learners.csv",
    "one learner": f"{COURSE}/learners/{{learner}}",
    "learner's own": f"{COURSE}/me",
    "year report": f"{COURSE}/report",
}
Costs = dict[str, tuple[float, float]]  # seconds and MiB


def measure() -> Iterator[Row]:
    usual, small, large = map(_costs, (2_500, 10_000, 100_000))
    yield Row("Page: class, 2,500 learners", f"{usual['Page: class'][0]:.2f} s", "", "", "instant")
    for work in small:
        spelt = [f"{time:.2f} s, {memory:,.0f} MiB" for time, memory in (large[work], small[work])]
        time, memory = (big / little for big, little in zip(large[work], small[work], strict=True))
        ratio = f"{time:.1f}× the time, {memory:.1f}× the memory"
        yield Row(
            f"{work}, 100,000 learners", spelt[0], f"10,000: {spelt[1]}", ratio, "≤ 12×, 4 GiB"
        )


def _costs(learners: int) -> Costs:
    """One course with a past year, in week 19 of its running one. Each step is a process."""
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "TRUSTCAST_DATABASE_URL": f"sqlite:///{folder}/store.db",
            "TRUSTCAST_NOW": NOW.isoformat(),
            "TRUSTCAST_DEFAULTS__LEARNER_PAGE": "true",
        }
        run(sys.executable, "-m", __name__, "write", learners, folder)
        costs = {"Import": run(TRUSTCAST, "import", f"{folder}/events", **variables)[:2]}
        run(TRUSTCAST, "run", "--as-of", (NOW - timedelta(weeks=1)).isoformat(), **variables)
        costs["One weekly run"] = run(TRUSTCAST, "run", **variables)[:2]
        for title, path in PAGES.items():
            cost = run(sys.executable, "-m", __name__, "visit", path, **variables)
            costs[f"Page: {title}"] = float(cost.printed), cost.mebibytes
    return costs


def _write(learners: str, folder: str) -> None:
    (events := Path(folder, "events")).mkdir()
    batches = school(courses=1, learners=int(learners), past_years=1, fault=None, now=NOW)
    for number, batch in enumerate(batches):
        table = pa.concat_tables(export.tables(batch), promote_options="permissive")
        names = ["attributes" if name == "detail" else name for name in table.column_names]
        if table["type"][0].as_py() == "course":
            lines = map(msgspec.json.encode, export.events(batch))
            (events / f"{number:04}.jsonl").write_bytes(b"\n".join(lines))
        else:
            pq.write_table(table.rename_columns(names), events / f"{number:04}.parquet")


def _visit(path: str) -> None:
    context = Context.open(create=True)
    with context.store.read() as db:
        first = results.sheet(db, NAME, 19, columns=["learner"])
    assert first is not None
    app, learner = create_app(context), first.learner.iloc[0]
    if path.endswith("/me"):
        visitor = signed_in(app, learner=learner)
        with context.store.write() as db:
            consent.give(db, NAME, learner)
    else:
        visitor = signed_in(app, add_user(context, "head@school.example", "administrator"))
    print(seconds(lambda: visitor.get(path.format(learner=learner)).raise_for_status(), 3))


if __name__ == "__main__":
    {"write": _write, "visit": _visit}[sys.argv[1]](*sys.argv[2:])
