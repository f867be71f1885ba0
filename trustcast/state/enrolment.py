"""Who is enrolled, from when, and with what details. The latest change by date holds."""

from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.arrays import Flags, Floats, Ints, Texts
from trustcast.events import ids
from trustcast.events.values import truths
from trustcast.state import memberships
from trustcast.state.snapshot import Absences
from trustcast.state.timeline import Timeline, earliest, latest, pick, positions

_PERSONAL = ["name", "email", "detail"]  # `detail` holds the attributes
_PLACING = ["group", "start"]
# A start is isolated when more days than this part it from the others, and few learners share it.
_ISOLATION_DAYS = 180
_FEW_LEARNERS, _FEW_SHARE = 2, 0.02


class Withdrawals(NamedTuple):
    left: Floats  # for each learner, the day since which they are withdrawn; NaN if they are not
    absences: Absences


class Enrolments:
    """Arrays have an entry for each of `learners`: everyone who ever has an enrolment."""

    def __init__(self, enrolments: Timeline, withdrawals: Timeline) -> None:
        self.timeline, self._withdrawals = enrolments, withdrawals
        self.learners: Texts = enrolments.distinct("learner")
        self._enrolled = positions(enrolments.events["learner"], self.learners)
        leavers = positions(withdrawals.events["learner"], self.learners)
        self._withdrawn = np.where(memberships.transfers(enrolments, withdrawals), -1, leavers)
        memberships.link_retractions(enrolments)
        memberships.link_retractions(withdrawals)
        self._starts = np.floor(enrolments.stated_days("start"))
        stray = self._stray_starts()
        self._starts[stray] = np.nan
        self.stray_starts = int(self._uncorrected(stray).sum())
        implied_ids = pc.binary_join_element_wise(
            ids.IMPLIED_ENROLMENT, enrolments.events["learner"], ""
        )
        self._implied = truths(pc.equal(enrolments.events["id"], implied_ids))

    def joined(self, day: float) -> Floats:
        """The day of each learner's first enrolment; NaN for one who has none before `day`."""
        line = self.timeline
        return earliest(self._enrolled, line.counting(day), len(self.learners), line.day)

    def start(self, day: float) -> Floats:
        """The last start stated for each learner, or else the course's."""
        stated = self.timeline.counting(day) & ~np.isnan(self._starts)
        return np.nan_to_num(pick(self._starts, latest(self._enrolled, stated, len(self.learners))))

    def withdrawals(self, day: float) -> Withdrawals:
        """Who is withdrawn as of `day`, and the earlier withdrawals that an enrolment ended."""
        line, size = self._withdrawals, len(self.learners)
        leaving = line.counting(day) & (self._withdrawn >= 0)
        left = earliest(self._withdrawn, leaving, size, line.day)
        returning = self._returning(day, left)
        if not len(returning):
            return Withdrawals(left, Absences())

        learner = np.r_[self._enrolled[returning], self._withdrawn[leaving]]
        when = np.r_[self.timeline.day[returning], line.day[leaving]]
        out = np.arange(len(learner)) >= len(returning)
        order = np.lexsort((out, when, learner))  # at the same moment, the withdrawal is last
        learner, when, out = learner[order], when[order], out[order]
        was_out = np.r_[False, out[:-1] & (learner[1:] == learner[:-1])]
        learner, when, out = (each[out != was_out] for each in (learner, when, out))
        back = np.flatnonzero(~out)  # each follows the withdrawal that it ends
        left = pick(np.where(out, when, np.nan), latest(learner, np.ones_like(out), size))
        return Withdrawals(left, Absences(self.learners[learner[back]], when[back - 1], when[back]))

    def _returning(self, day: float, first_left: Floats) -> Ints:
        """The enrolments after a learner's first withdrawal that enrol them again."""
        line, counting = self.timeline, self.timeline.counting(day)
        later = counting & (line.day > first_left[self._enrolled]) & ~self._implied
        # A roster with no dates is dated just before the start, whenever its learners came.
        later &= (line.day >= 0) | (line.day > self.joined(day)[self._enrolled])
        if not later.any():
            return np.flatnonzero(later)
        rows = np.flatnonzero(counting & np.isin(self._enrolled, self._enrolled[later]))
        stated = line.events.select(_PERSONAL + _PLACING).take(rows).to_pandas()
        stated["detail"] = stated.detail.where(stated.detail != "{}")
        before = stated.groupby(self._enrolled[rows]).ffill().groupby(self._enrolled[rows]).shift()
        changed = stated.notna() & (stated != before)
        corrects = (changed & before.notna())[_PERSONAL].any(axis=1) & ~changed[_PLACING].any(
            axis=1
        )
        return np.asarray(rows[later[rows] & ~corrects.to_numpy()])

    def details(self, day: float) -> pd.DataFrame:
        """The last `name`, `email` and `group` stated for each learner enrolled by `day`."""
        listed, details = self._last_details(self.timeline.counting(day))
        index = pd.Index(self.learners[listed], dtype="str", name="learner")
        return pd.DataFrame({n: pd.array(each, "str") for n, each in details.items()}, index)

    def attributes(self, day: float) -> pd.DataFrame:
        """The last value stated for each attribute of each learner enrolled by `day`."""
        events = self.timeline.events.filter(self.timeline.counting(day))
        stated = [msgspec.json.decode(detail or "{}") for detail in events["detail"].to_pylist()]
        index = pd.Index(events["learner"].to_pandas(), name="learner")
        return pd.DataFrame(stated, index).groupby("learner").last()

    def class_list(self, day: float) -> pa.Table:
        """`details` and `withdrawn` as of `day`. Those yet to join are listed as they will join."""
        line, size = self.timeline, len(self.learners)
        coming = line.counting(np.inf) & np.isnan(self.joined(day))[self._enrolled]
        coming &= line.day == earliest(self._enrolled, coming, size, line.day)[self._enrolled]
        listed, details = self._last_details(line.counting(day) | coming)
        withdrawn = ~np.isnan(self.withdrawals(day).left[listed])
        learners = pa.array(self.learners[listed], pa.string())
        return pa.table({"learner": learners, **details, "withdrawn": withdrawn})

    def next_change(self, day: float) -> float | None:
        """The first day from `day` on at which a dated event may change the class list."""
        days = np.r_[self.timeline.change_days(), self._withdrawals.change_days()]
        return float(days[days >= day].min()) if (days >= day).any() else None

    def _last_details(self, rows: Flags) -> tuple[Ints, dict[str, pa.ChunkedArray]]:
        """The learners of some enrolments, and the last value that those state in each field."""
        size, details = len(self.learners), {}
        listed = np.flatnonzero(latest(self._enrolled, rows, size) >= 0)
        for name in ("name", "email", "group"):
            column = self.timeline.events[name]
            last = latest(self._enrolled, rows & truths(column.is_valid()), size)[listed]
            details[name] = column.take(pa.array(last, mask=last < 0))
        return listed, details

    def _stray_starts(self) -> Flags:
        """The stated starts that are taken for typing slips, such as a wrong year."""
        starts, stated = self._starts, np.flatnonzero(~np.isnan(self._starts))
        days = np.unique(np.r_[0, starts[stated]])
        group_of = np.r_[0, np.cumsum(np.diff(days) > _ISOLATION_DAYS)]
        groups, main = group_of[days.searchsorted(starts[stated])], group_of[days.searchsorted(0)]
        members = np.unique(groups * len(self.learners) + self._enrolled[stated])
        sizes = np.bincount(members // max(len(self.learners), 1))[groups]
        few = sizes <= max(_FEW_LEARNERS, _FEW_SHARE * len(self.learners))
        isolated = np.zeros(len(starts), bool)
        isolated[stated] = (groups != main) & few & (2 * sizes < len(self.learners))
        unconfirmed = np.abs(starts - self.timeline.day) > _ISOLATION_DAYS  # by the event's date
        return np.asarray((isolated & unconfirmed) | (np.abs(starts) > limits.START_DAYS))

    def _uncorrected(self, stray: Flags) -> Flags:
        """For each learner, whether the last start that stands is a stray one."""
        stated = self.timeline.counting(np.inf) & (stray | ~np.isnan(self._starts))
        return np.append(stray, False)[latest(self._enrolled, stated, len(self.learners))]
