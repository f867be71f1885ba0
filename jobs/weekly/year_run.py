"""One year's work at a tick: its revision, then its due weeks in order, then its closing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from jobs.notifications.notify import MailConfig, notify
from jobs.weekly import planning
from jobs.weekly.inputs import ComputedWeek, RunInputs
from jobs.weekly.outcome import Outcome
from jobs.weekly.planning import Task
from jobs.weekly.revision import RevisionRun
from trustcast import clock, errors
from trustcast.course.options import CourseOptions
from trustcast.errors import StoreUnavailableError
from trustcast.events.batch import YearId
from trustcast.state.year import UnknownCourseError
from trustcast.step import realise
from trustcast.store.database import Connection, Store
from trustcast.store.events import loading
from trustcast.store.runs import queue, results, schedule
from trustcast.store.runs.provenance import Provenance
from trustcast.store.runs.queue import REVISION, OpenRun


class _StaleError(Exception):
    """The year changed under the run, which must be planned again."""


@dataclass(frozen=True)
class YearRun:
    """Called with a task, here or on another machine."""

    store: Store
    options: Mapping[str, CourseOptions]
    now: datetime
    mail: MailConfig
    lease_seconds: float
    force: bool

    def __call__(self, task: Task) -> Outcome:
        name, outcome, leased = task.name, Outcome(task.name), list[OpenRun]()
        try:
            with self.store.write() as db:
                leased = queue.lease(db, name, self.now, self.lease_seconds, force=self.force)
            weeks = [run for run in leased if run.week != REVISION]
            if len(weeks) < len(leased):
                self._revise(task, outcome)
            if weeks and not outcome.withdrawn:
                self._run(task, weeks, outcome)
            if task.closed:
                self._close(name, outcome)
        except _StaleError:
            outcome.interrupted = True
            with self.store.write() as db:
                queue.release(db, name)
        except Exception as error:
            outcome.message, outcome.failed = errors.describe(error), True
            if not isinstance(error, StoreUnavailableError):
                with self.store.write() as db:
                    queue.give_up(db, name, (r.week for r in leased), "failed", outcome.message)
        return outcome

    def _options(self, course: str) -> CourseOptions:
        return self.options.get(course) or CourseOptions()

    def _inputs(self, db: Connection, task: Task) -> RunInputs:
        with suppress(KeyError, UnknownCourseError):  # its events have been taken back
            inputs = RunInputs(self.store, db, task.name, self._options)
            if inputs.year.details == task.details:
                return inputs
        raise _StaleError

    def _revise(self, task: Task, outcome: Outcome) -> None:
        name, options = task.name, self._options(task.name.course)
        with self.store.read() as db:
            year = schedule.years(db, name)[name]
            # An earlier `now`, as from `run --as-of`, withdraws nothing.
            last_due = len(planning.due_weeks(year, options, max(self.now, clock.now())))
            late = planning.accepts_late_data(year, options, self.now)
            revision = RevisionRun.read(db, name, last_due, accepts_late_data=late)
            revision.compute(db, partial(self._inputs, db, task))
        with self.store.write() as db:
            if not revision.lock_if_current(db):
                raise _StaleError
            revision.commit(db)
            queue.drop(db, name, [REVISION])
            if revision.worthwhile:
                outcome.revised, outcome.withdrawn = revision.revised, revision.withdrawn
                outcome.causes = list(dict.fromkeys(each.cause for each in revision.honoured))
                if outcome.withdrawn:  # later weeks are queued again, after those that still exist
                    queue.drop(db, name, [run.week for run in queue.open_runs(db, name)])
                self._notify(db, name)

    def _run(self, task: Task, weeks: Sequence[OpenRun], outcome: Outcome) -> None:
        with self.store.read() as db:
            inputs, earlier = self._inputs(db, task), results.weeks(db, task.name, on_demand=True)
            outcome.message = self._awaited_feeds(inputs, weeks)
            for run in () if outcome.message else weeks:
                if earlier and earlier[-1].week >= run.week:
                    continue
                computed = inputs.compute(run.week, earlier)
                is_last = run is weeks[-1]
                if not self._publish(computed, outcome, caught_up=not is_last) or is_last:
                    return
                earlier.append(results.without_explanations(computed.result))
        if outcome.message:
            with self.store.write() as db:
                numbers = (run.week for run in weeks)
                queue.give_up(db, task.name, numbers, "no_feed", outcome.message, task.inputs)

    def _awaited_feeds(self, inputs: RunInputs, weeks: Sequence[OpenRun]) -> str | None:
        """What a first run waits for, in words."""
        until = weeks[0].wait_until
        if until and self.now < until and (feeds := inputs.absent_feeds(weeks[-1].week)):
            return (
                f"its run waits for {' and '.join(feeds)}, expected by week {weeks[-1].week}; "
                f"from {until:%Y-%m-%d %H:%M} UTC it runs without them"
            )
        return None

    def _publish(self, computed: ComputedWeek, outcome: Outcome, *, caught_up: bool) -> bool:
        name, result = computed.name, computed.result
        with self.store.write() as db:
            if not computed.provenance.lock_if_current(db, name):
                raise _StaleError
            if not queue.commit_run(db, name, result.week):
                return False
            computed.publish(db, caught_up=caught_up)
            if not caught_up:
                self._notify(db, name)
        outcome.published.append(result.week)
        outcome.rests_on = result.training.rests_on if result.training.has_little_history else ""
        return True

    def _notify(self, db: Connection, name: YearId) -> None:
        """Only once no week is owed, so that there is one e-mail, on the present state."""
        year, options = schedule.years(db, name)[name], self._options(name.course)
        week = year.current.week if year.current else 0
        over = year.history or year.is_closed(self.now)
        if not over and week >= len(planning.due_weeks(year, options, self.now)):
            notify(db, name, week or year.ever_published, options, self.mail)

    def _close(self, name: YearId, outcome: Outcome) -> None:
        """Publish the realised view of a closed year, or mend it after a corrected outcome."""
        with self.store.read() as db:
            year = schedule.years(db, name)[name]
            if not year.to_close(self.now) or year.open_runs or not results.last_run(db, name):
                return
            events = loading.load(db, name, self._options(name.course), clicks=False)
            realised = realise(events, results.weeks(db, name), results.realised(db, name))
            guard = Provenance.read(db, name, {}, ())
        with self.store.write() as db:
            current = guard.lock_if_current(db, name)
            if current and schedule.years(db, name)[name].records_version == year.records_version:
                results.publish_realised(db, name, realised, year.records_version)
                outcome.closed = True
