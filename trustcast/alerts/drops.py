"""`trust_drop`: new marks contradict an earlier week's predictions, or a level is under a floor."""

from collections.abc import Mapping, Sequence

from trustcast.alerts.levels import TIGHT, WIDE, Level, figures
from trustcast.course.options import Floor
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results import WeeklyResult
from trustcast.results.alerts import AlertState, Drop, Gap

LAG_WEEKS = 4
RECOVERY = 0.6  # the part of the allowance within which a level has to come back
FLOOR_CLEARANCE = 0.02


def cause(state: AlertState) -> Gap | None:
    """A gap in what the final average is made of."""
    return state.gaps.get("marks") or state.gaps.get("submissions")


def judged_week(
    state: AlertState, week: int, earlier: Sequence[WeeklyResult]
) -> WeeklyResult | None:
    """A few weeks back; or the last before a fault, for as long as that lasts."""
    gap = cause(state) or state.gaps.get("activity")
    wanted = state.drop.week if state.drop else gap.week - 1 if gap else week - LAG_WEEKS
    sound = [each for each in earlier if each.week >= state.sound_from and len(each.indexed.keys)]
    before = [each for each in sound if each.week <= wanted]
    return before[-1] if before else sound[0] if sound else None


def bound(state: AlertState, level: Level) -> float:
    return level.bound(TIGHT if cause(state) else WIDE)


def watch(state: AlertState, week: int, levels: Mapping[str, Level], new_data: bool) -> None:
    """Bring the state's drop up to date with the levels of `week`. Its classes recover together."""
    fallen = [name for name, level in levels.items() if level.revised < bound(state, level)]
    drop, explained = state.drop, cause(state) is not None
    if drop and not fallen and not explained and new_data and _recovered(drop, levels):
        state.drop = None
    elif drop:
        drop.classes += [name for name in fallen if name not in drop.classes]
        drop.explained |= explained
    elif fallen:
        state.drop = Drop(week, fallen, explained)


def _recovered(drop: Drop, levels: Mapping[str, Level]) -> bool:
    """Back within what healthy years show; well within it, unless a data gap explained it."""
    part = 1 if drop.explained else RECOVERY
    hit = [level for name, level in levels.items() if name in drop.classes]
    return all(level.revised >= level.given - part * level.allowed(WIDE) for level in hit)


def under_floor(state: AlertState, week: WeeklyResult, floors: Mapping[str, Floor]) -> list[str]:
    """The classes whose live level is under its floor. Too few learners change nothing."""
    under = []
    for name, floor in floors.items():
        learners, level = figures(week, week.week)[name]
        was = name in state.under_floor
        least = min(floor.level + FLOOR_CLEARANCE * was, (1 + floor.level) / 2)
        if week.week >= floor.from_week and (level < least if learners >= MIN_CELL_SIZE else was):
            under.append(name)
    return under
