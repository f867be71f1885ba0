"""The courses and years of the simulated school."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np

from jobs.simulator.events import EventGenerator
from jobs.simulator.faults import inject
from jobs.simulator.learners import Learners
from jobs.simulator.options import MODEL_FAULTS, Fault
from jobs.simulator.plan import ZONE, SimulatedCourse, joining_weeks
from trustcast import clock
from trustcast.events.batch import Batch, YearId

SUBJECTS = ("physics", "history", "mathematics")
CHUNK_LEARNERS = 4_000  # learners in memory


def school(
    *,
    courses: int = 3,
    learners: int = 647,
    weeks: int = 35,
    past_years: int = 2,
    seed: int = 0,
    fault: Fault | None = "wrong_scale",
    fault_week: int | None = None,
    now: datetime | None = None,
    week: int | None = None,
    days: int | None = None,
    prefix: str = "",
    own_model: bool = False,
    advantage: float = 0,
    same_learners: bool = False,
) -> Iterator[Batch]:
    """Every event up to `now` of `courses` courses, with `learners` in each year of each.

    At `now`, `week` weeks of the latest year have ended: by default a little over half, 19 of 35.
    So have `days` days of the next week: by default, those since Monday. Another `now` moves the
    dates, and changes nothing else. `fault` strikes that year of the first course once
    `fault_week` weeks have ended, by default a third of them. `prefix` goes before each course's
    name, to keep it apart from a real one. With `own_model`, the school's own model predicts each
    course's latest year. `advantage` makes learners abler: at 2, hardly any fail. With
    `same_learners`, a year's learners have the same ids in every course.
    """
    now = now or clock.now()
    today = now.astimezone(ZoneInfo(ZONE)).date()
    week = round(0.55 * weeks) if week is None else week
    latest = today - timedelta(weeks=week, days=today.weekday() if days is None else days)
    fault_day = 7 * (round(weeks / 3) if fault_week is None else fault_week)
    years_apart = (weeks + joining_weeks(weeks) + 4) // 52 + 1
    for course in range(courses):
        subject = SUBJECTS[course] if course < len(SUBJECTS) else f"course-{course + 1}"
        for ago in range(past_years, -1, -1):
            name = YearId(prefix + subject, str(latest.year - ago * years_apart))
            rng = np.random.default_rng([seed, course, ago])
            plan = SimulatedCourse.of(
                name, latest - timedelta(weeks=52 * ago * years_apart), weeks, rng
            )
            generator = EventGenerator(plan, plan.calendar.day(now), same_learners=same_learners)
            yield from generator.course_events()
            for first in range(0, learners, CHUNK_LEARNERS):
                chunk = Learners.of(
                    np.arange(first, min(first + CHUNK_LEARNERS, learners)) + 1,
                    plan,
                    rng,
                    advantage,
                )
                if fault and course == ago == 0:
                    chunk = inject(chunk, fault, fault_day, rng.spawn(1)[0])
                batches = generator.learner_events(chunk)
                if not ago and (own_model or fault in MODEL_FAULTS):
                    sent = generator.prediction_events(chunk, None if course else fault, fault_day)
                    batches = chain(batches, sent)
                yield from (batch for batch in batches if batch.size or batch.refused)
