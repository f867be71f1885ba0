"""The exports of one year, read together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers import people
from consumers.course_file.plan import Columns, Plan
from consumers.exports import enrolments, logs, mapped, marks, roster
from consumers.exports.dating import Dating
from consumers.exports.kinds import Gradebook, Hints, Log
from consumers.exports.raw import checked_part, in_utc
from consumers.exports.recognition import Format
from consumers.exports.versions import Versions
from consumers.implied import Implied
from consumers.options import Order
from consumers.tables import Part, Table
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Events
from trustcast.events.ids import Numbering

_YEAR_WEEKS = 50


def hints(order: Order | None, plan: Plan) -> Hints:
    middle = plan.start + (plan.end - plan.start) / 2
    return Hints(plan.date_order or order, middle if plan.weeks <= _YEAR_WEEKS else None)


class Exports:
    def __init__(self, plan: Plan, versions: Versions, implied: Implied, now: datetime) -> None:
        self._plan, self._versions, self._implied, self._now = plan, versions, implied, now

    def events(self, found: Sequence[tuple[Table, Format]], hints: Hints) -> Iterator[Batch]:
        exports: list[Gradebook | Log] = []
        for table, kind in found:
            if not isinstance(kind, Columns):
                exports.append(kind.read(table, hints))
            elif kind.type == "mark":
                exports.append(mapped.gradebook(table, kind, hints))
            else:
                yield from map(Numbering(), self._mapped(table, kind, hints))
        books = self._in_order([each for each in exports if isinstance(each, Gradebook)])
        rosters = [roster.learners(book, self._plan) for _, book in books]
        logged = [each for each in exports if isinstance(each, Log)]
        facts = self._attribute(logged, rosters)
        for log, own in zip(logged, facts, strict=True):
            yield from map(Numbering(), logs.events(log, own, self._plan))
        yield from self._gradebooks(books, rosters, logs.evidence(facts, self._plan))

    def _in_order(self, books: list[Gradebook]) -> list[tuple[datetime, Gradebook]]:
        """With the time of each export. One that does not say is taken to be of now."""
        whole = [book for book in books if book.complete]
        if len({book.taken is None for book in whole}) > 1:
            raise InputError(
                f"{next(book.file for book in whole if not book.taken)} does not say when it was "
                "exported, as the other gradebooks do. Put the time in its name: 2026-10-05T0900"
            )
        timed = []
        for book in sorted(books, key=lambda book: book.file.path.stat().st_mtime):
            stated = book.taken and in_utc(pa.array([book.taken.isoformat()]), self._plan)[0].item()
            timed.append((stated or self._now, book))
        return sorted(timed, key=lambda pair: pair[0])

    def _attribute(self, logged: list[Log], rosters: list[pd.DataFrame]) -> list[pd.DataFrame]:
        plan = self._plan
        if not logged:
            return []
        for log in logged:
            logs.of_course(log, plan.platform_ids)
        if plan.learner_id == "platform":
            find = logs.by_user_id(plan, logged, self._implied)
        elif names := roster.Names(plan, rosters, self._versions.standing("enrolment")):
            find = logs.by_name(names, logged)
        else:
            raise InputError(
                f"{logged[0].source} does not say who is a learner. Give the gradebook with it, or "
                'set learner_id = "platform" in the course file to go by Moodle\'s user ids'
            )
        facts = [logs.attribute(log, plan, find) for log in logged]
        for log in logged if plan.learner_id == "platform" and plan.enrol == "anyone" else ():
            first = log.rows.sort_values("time").drop_duplicates("learner")
            for learner, time, name in first[["learner", "time", "name"]].itertuples(index=False):
                self._implied.learner(plan.name, learner, time.isoformat(), name=name)
        return facts

    def _gradebooks(
        self,
        books: list[tuple[datetime, Gradebook]],
        rosters: list[pd.DataFrame],
        facts: pd.DataFrame,
    ) -> Iterator[Batch]:
        plan, versions = self._plan, self._versions
        for (taken, book), rows in zip(books, rosters, strict=True):
            # Each group's export is a file of its own, made within a day of the others.
            same_day = [abs(time - taken) < timedelta(days=1) for time, _ in books]
            earlier = [time for (time, _), near in zip(books, same_day, strict=True) if not near]
            stored = versions.last_read("enrolment", "mark", before=taken - timedelta(days=1))
            previous = max((t for t in (*earlier, stored) if t and t < taken), default=None)
            running = previous and previous.date() < plan.end
            dating = Dating(facts, taken, previous if running else None, plan.marking_days)
            yield Batch(ignored=+book.ignored)
            yield from enrolments.joined(str(book.file), rows, plan, dating, versions)
            if book.complete:
                listed = pd.concat(r for r, near in zip(rosters, same_day, strict=True) if near)
                listed = pd.concat([rows, listed[~listed.learner.isin(rows.learner)]])
                yield from enrolments.left(str(book.file), listed, plan, dating, versions)
            yield from marks.events(book, rows.learner, plan, dating, versions, self._implied)

    def _mapped(self, table: Table, columns: Columns, hints: Hints) -> Iterator[Batch]:
        plan, aside = self._plan, Batch()
        for part in mapped.rows(table, columns, hints, aside):
            batch = checked_part(columns.type, plan, self._completed(part, columns, aside.ignored))
            if columns.enrols:
                self._enrol(batch.years.get(plan.name, Events()))
            yield batch
        yield aside

    def _completed(self, part: Part, columns: Columns, ignored: Counter[str]) -> Part:
        """The rows of learners, with what the course file adds to them."""
        plan = self._plan
        learners = part.text("learner").cast(pa.string())
        listed = [who for who in pc.unique(learners).to_pylist() if plan.excludes(who)]
        kept = ~pc.is_in(learners, pa.array(listed, pa.string())).to_numpy(zero_copy_only=False)
        ignored[people.EXCLUDED] += int((~kept).sum())
        part, more = part.take(kept), {}
        if columns.days:
            more["days"] = pa.repeat(columns.days, len(part))
        if not columns.time and columns.type in ("enrolment", "outcome"):
            day = -1 if columns.type == "enrolment" else 7 * plan.weeks
            more["time"] = pa.repeat(plan.calendar.instant(day), len(part))
        if columns.assessment:
            names = pc.dictionary_encode(part.text("assessment"))
            found = [(plan.assessment(None, name), name) for name in names.dictionary.to_pylist()]
            identities = [listed.identity if listed else name for listed, name in found]
            more["assessment"] = pa.array(identities, pa.string()).take(names.indices)
        return part.beside(more)

    def _enrol(self, events: Events) -> None:
        for table in events:
            seen = table.select(["learner", "time"]).to_pandas().groupby("learner").time.min()
            for learner, time in seen.dropna().items():
                self._implied.learner(self._plan.name, str(learner), time.isoformat())
