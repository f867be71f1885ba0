"""Where one learner's work differs from the others': their own due dates, and work not for them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from consumers.moodle.database.people import Rows
from consumers.moodle.database.records import ALWAYS, Event, iso

Groups = Mapping[int, set[int]]  # by account


def extensions(
    item: Any, overrides: Rows, granted: Rows, groups: Groups, end: int
) -> Iterator[tuple[int, Event]]:
    """An extension beats the learner's own override, and that beats their groups'."""
    overrides = [row for row in overrides if row.instance == item.iteminstance]
    dues = {row.userid: row.due for row in overrides if row.userid and not math.isnan(row.due)}
    dues |= {row.userid: row.due for row in granted if row.instance == item.iteminstance}
    by_group = [row for row in overrides if row.groupid]
    for user in groups if by_group else dues.keys() & groups.keys():
        due = dues.get(user)
        if due is None:
            due = _group_due(item, [row for row in by_group if row.groupid in groups[user]])
        if due is not None and due != item.due:
            event = {"type": "extension", "assessment": item.name, "time": item.timecreated}
            yield user, event | {"due": iso(due or end)}


def _group_due(item: Any, overrides: Rows) -> float | None:
    """An assignment follows the first override in its list, and a quiz the most lenient."""
    if item.itemmodule == "assign":
        overrides = sorted(overrides, key=lambda row: row.sortorder)[:1]
    dues: list[float] = [row.due for row in overrides if not math.isnan(row.due)]
    return max(dues, key=lambda due: due or math.inf, default=None)


def exemptions(item: Any, groupings: Rows, groups: Groups) -> Iterator[tuple[int, Event]]:
    """Work that is restricted to other groups is not missing, where Moodle leaves it out too."""
    if not item.parent_excludes_empty or '"group' not in item.availability:
        return
    try:
        tree = msgspec.json.decode(item.availability, type=_Condition)
    except msgspec.DecodeError:
        return
    inside = defaultdict(set)
    for row in groupings:
        inside[row.groupingid].add(row.groupid)
    for user, own in groups.items():
        if tree.holds(own, inside) is False:
            yield user, {"type": "mark", "assessment": item.name, "time": ALWAYS, "excused": True}


class _Condition(msgspec.Struct):
    type: str = ""
    id: int | str | None = None
    op: str = "&"
    c: list["_Condition"] = []

    def holds(self, groups: set[int], groupings: Mapping[int, set[int]]) -> bool | None:
        """None where it depends on more than groups, such as a date."""
        number = int(self.id) if str(self.id).isdecimal() and self.id else None
        if self.type == "group":
            return number in groups if number else bool(groups)
        if self.type == "grouping" and number:
            return bool(groups & groupings.get(number, set()))
        if self.type or not self.c:
            return None
        parts = [each.holds(groups, groupings) for each in self.c]
        decisive = self.op.endswith("|")
        if decisive not in parts and None in parts:
            return None
        return (decisive if decisive in parts else not decisive) != self.op.startswith("!")
