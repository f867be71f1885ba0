"""A program's `trust_drop` and intervals on simulated schools of small courses, and its cost.

python benchmarks/programs.py [PAST_YEARS]
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd

from jobs.replay.run import replay
from jobs.simulator.options import Fault
from jobs.simulator.years import school
from trustcast.programs.course_tallies import CourseTallies, Published, calendar_week
from trustcast.programs.options import SCHOOL, ProgramOptions
from trustcast.programs.pooling import Pooled, pool
from trustcast.state.in_memory import InMemoryYears

NOW = datetime(2026, 12, 20, tzinfo=UTC)
WEEKS, FAULT_WEEK = 12, 4
COURSES, PER_SCHOOL, SCHOOLS = 30, 20, 20
FAULTS: tuple[Fault, ...] = ("wrong_scale", "harder_paper", "inflated_marks", "wrong_learners")


@cache
def course(seed: int, past_years: int, fault: Fault | None) -> CourseTallies:
    """A closed year of 10 to 30 learners. Courses begin up to two weeks apart."""
    batches = school(
        courses=1, learners=10 + seed % 21, weeks=WEEKS, past_years=past_years, seed=seed,
        fault=fault, fault_week=FAULT_WEEK, now=NOW,
        week=WEEKS + 8 + seed % 3, prefix=f"{seed}-",
    )  # fmt: skip
    years = InMemoryYears(batches)
    done = replay(years, max(years), now=NOW)
    year, published = done.year, Published.of(done.weeks, done.realised)
    return CourseTallies.of(year.name, year.calendar, year.weeks, published)


def schools(past_years: int, fault: Fault | None) -> Iterator[Pooled]:
    """Each is a random draw of the courses, so they overlap."""
    rng = np.random.default_rng(0)
    for _ in range(SCHOOLS):
        seeds = rng.choice(COURSES, PER_SCHOOL, replace=False).tolist()
        yield pool([course(seed, past_years, fault) for seed in seeds], {SCHOOL: ProgramOptions()})


def alerts(past_years: int, fault: Fault | None) -> str:
    delays = []
    for pooled in schools(past_years, fault):
        if drops := pooled.programs[SCHOOL].drops:
            began = np.median([each.offset + FAULT_WEEK for each in pooled.timeline.courses])
            delays.append(calendar_week(drops[0].since.toordinal()) - began)
    own = sum(course(seed, past_years, fault).alerting.any() for seed in range(COURSES))
    after = f", after a median of {np.median(delays):g} weeks" if delays and fault else ""
    return f"{own} of {COURSES} courses alert; {len(delays)} of {SCHOOLS} programs do{after}"


def coverage(past_years: int) -> dict[str, float]:
    """How often a healthy school's live intervals hold what is realised."""
    rows = pd.concat(
        each.trust.assign(school=n) for n, each in enumerate(schools(past_years, None))
    )
    views = rows.set_index(["view", "scope", "school", "week"]).sort_index()
    found = {}
    for scope, name in (("high_risk", "level"), ("not_pass", "n"), ("leave", "n")):
        live, truth = views.loc["live", scope].align(views.loc["realised", scope][name], "inner", 0)
        found[f"{scope} {name}"] = truth.between(live[f"{name}_low"], live[f"{name}_high"]).mean()
    return {name: round(float(share), 2) for name, share in found.items()}


def cost(count: int = 1000, programs: int = 20) -> float:
    """Processor seconds to pool that many courses, in the school and in programs that part it."""
    some = [course(seed, 0, None) for seed in range(COURSES)]
    courses = [
        replace(each, name=each.name._replace(course=f"{number % programs}-{number}"))
        for number in range(count)
        for each in [some[number % COURSES]]
    ]
    named = {str(each): ProgramOptions(courses=(f"{each}-*",)) for each in range(programs)}
    started = time.process_time()
    pool(courses, named | {SCHOOL: ProgramOptions()})
    return time.process_time() - started


if __name__ == "__main__":
    past = int(sys.argv[1]) if sys.argv[1:] else 0
    print(f"healthy: {alerts(past, None)}; intervals hold {coverage(past)}", flush=True)
    for each in FAULTS:
        print(f"{each}: {alerts(past, each)}", flush=True)
    print(f"1,000 courses in 21 programs: {cost():.1f} s")
