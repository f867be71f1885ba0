"""A grading scheme: the tree of categories and assessments that makes a final average."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
import numpy as np

from trustcast import limits
from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.aggregation import (
    AGGREGATIONS,
    NATURAL,
    RANKED,
    WEIGHTED,
    Aggregation,
    Total,
)
from trustcast.course.options import MissingWork

ROOT = "course"  # the id of the category that holds all the others
NEVER = 1e9  # the day until which something is hidden that has no date of release
_NAMED = 5


class Node(msgspec.Struct, frozen=True, omit_defaults=True):
    """An assessment or a category. Only a category has the last four fields."""

    id: str
    title: str = ""
    parent: str = ROOT
    weight: float | None = None
    out_of: float = 100
    minimum: float = 0
    extra_credit: bool = False
    formula: str | None = None
    hidden_until: float | None = None  # in days since the course's start
    aggregation: str = WEIGHTED
    drop_lowest: int = 0
    keep_highest: int = 0
    exclude_empty: bool = False

    @property
    def name(self) -> str:
        return self.title or self.id

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "Node":
        """From an `assessment` or a `category` event, less what it says of hiding."""
        own, parent = ("assessment", "category")
        if event.get("assessment") is None:
            own, parent = "category", "parent"
        fields = {name: event.get(name) for name in cls.__struct_fields__}
        fields |= {"id": event[own], "parent": event.get(parent), "hidden_until": None}
        stated = {name: value for name, value in fields.items() if value is not None}
        return msgspec.convert(stated, cls, strict=False)


class Branch(NamedTuple):
    """A category and its children. Columns number the assessments, and then the categories."""

    column: int
    children: Ints
    rule: Aggregation


@dataclass(frozen=True)
class Scheme:
    """With no category stated, it is the weighted mean of the assessments.

    >>> work = [{"assessment": name, "category": "labs"} for name in "abc"]
    >>> labs = {"category": "labs", "aggregation": "mean", "drop_lowest": 1, "weight": 40}
    >>> scheme = Scheme.of([labs, *work, {"assessment": "exam", "weight": 60}])
    >>> scheme.total(np.array([[0.5, 0.1, 1.0, 0.5]])).round(2).tolist()
    [0.6]
    """

    items: tuple[Node, ...]
    stated_categories: tuple[Node, ...] = ()

    @classmethod
    def of(cls, events: Iterable[Mapping[str, Any]]) -> "Scheme":
        """From one `assessment` or `category` event for each."""
        items: list[Node] = []
        categories: list[Node] = []
        for event in events:
            if not event.get("cancelled"):
                (categories if event.get("assessment") is None else items).append(Node.of(event))
        return cls(tuple(items), tuple(categories))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """By column: the assessments, then the categories. The root is last unless it is stated."""
        has_root = any(each.id == ROOT for each in self.stated_categories)
        return self.items + self.stated_categories + (() if has_root else (Node(ROOT),))

    @cached_property
    def assessments(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.items)

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.nodes[len(self.items) :])

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """By column: a word that names it in any version of the scheme."""
        kinds = ["assessment"] * len(self.items) + ["category"] * len(self.categories)
        return tuple(f"{kind}/{quote(n.id)}" for kind, n in zip(kinds, self.nodes, strict=True))

    @cached_property
    def root(self) -> int:
        return len(self.items) + self.categories.index(ROOT)

    @cached_property
    def is_flat(self) -> bool:
        """Whether it is just a weighted mean of the assessments, with empty marks as 0."""
        root = self.nodes[self.root]
        special = root.drop_lowest or root.keep_highest or root.exclude_empty
        plain = len(self.categories) == 1 and root.aggregation == WEIGHTED and not special
        return plain and not any(each.extra_credit for each in self.items)

    @cached_property
    def parents(self) -> Ints:
        """By column, and -1 for the root. What is lost or too deep is put right under it."""
        columns = {name: at for at, name in enumerate(self.categories, len(self.items))}
        parents = np.array([columns.get(each.parent, self.root) for each in self.nodes])
        parents[self.root] = -1
        for column in columns.values():
            above, seen = parents[column], {column}
            while above >= 0 and above not in seen:
                seen.add(above)
                above = parents[above]
            if above == column or len(seen) > limits.NESTING:
                parents[column] = self.root
        return parents

    @cached_property
    def branches(self) -> list[Branch]:
        """Each category after those that it holds, so the root is last."""
        order = [self.root]
        for column in order:
            held = np.flatnonzero(self.parents == column)
            order += held[held >= len(self.items)].tolist()
        out_of, minimum = self._field("out_of"), self._field("minimum")
        branches = []
        for column in reversed(order):
            branches.append(branch := self._branch(column, out_of, minimum))
            if branch.rule.method == NATURAL:
                out_of[column], minimum[column] = branch.rule.points, 0
        return branches

    def _branch(self, column: int, out_of: Floats, minimum: Floats) -> Branch:
        category, nodes = self.nodes[column], self.nodes
        method = category.aggregation if category.aggregation in AGGREGATIONS else WEIGHTED
        held = np.flatnonzero(self.parents == column).tolist()
        held = [at for at in held if nodes[at].weight != 0 or method in (NATURAL, WEIGHTED)]
        children = np.array(sorted(held, key=lambda at: (len(nodes[at].id), nodes[at].id)), int)
        weight = np.array([nodes[at].weight for at in children], float)
        extra = np.array([nodes[at].extra_credit and method not in RANKED for at in children], bool)
        # The points of a subcategory can differ between learners, so Moodle drops none of them.
        drops = method != NATURAL or (children < len(self.items)).all()
        dropped = (category.drop_lowest, category.keep_highest) if drops else (0, 0)
        rule = Aggregation(method, weight, out_of[children], minimum[children], extra, *dropped)
        return Branch(column, children, rule)

    def _field(self, name: str) -> Floats:
        return np.array([getattr(each, name) for each in self.nodes], float)

    @cached_property
    def optional(self) -> Flags:
        """By column: extra credit, and all that is inside it."""
        optional = np.zeros(len(self.nodes), bool)
        for column, children, rule in reversed(self.branches):
            optional[children] = rule.extra | optional[column]
        return optional

    @cached_property
    def excludes_empty(self) -> Flags:
        """By column: whether its category leaves it out while it has no mark."""
        return np.append(self._field("exclude_empty") > 0, False)[self.parents]

    @cached_property
    def hidden_until(self) -> Floats:
        """By column, or NaN. A category hides all that it holds, but the root only its total."""
        until = self._field("hidden_until")
        for column, _, _ in reversed(self.branches[:-1]):
            held = self.parents == column
            until[held] = np.fmax(until[held], until[column])
        return until

    @cached_property
    def calculated(self) -> Flags:
        """By column: whether a formula gives its mark."""
        return np.array([each.formula is not None for each in self.nodes])

    @cached_property
    def unplanned(self) -> Flags:
        """By column: the categories that hold no work yet, and stand for what is to come."""
        unplanned = np.zeros(len(self.nodes), bool)
        for column, children, rule in self.branches[:-1]:
            unplanned[column] = not len(children) and rule.method != NATURAL
        return unplanned

    @cached_property
    def nominal_shares(self) -> Floats:
        """By column: `shares` for a learner who is excused from nothing."""
        return np.asarray(self.shares(np.zeros((1, len(self.nodes)), bool))[0])

    @cached_property
    def weight(self) -> Floats:
        """Each assessment's part of the root's divisor, in which `total_weight` is stated."""
        if self.is_flat:
            return np.nan_to_num(self._field("weight")[: len(self.items)], nan=1)
        return np.asarray(self.divisor * (self.nominal_shares * ~self.optional)[: len(self.items)])

    @cached_property
    def divisor(self) -> float:
        """The root's weights added up or, if it is natural, its points."""
        if self.is_flat:
            return float(self.weight.sum())
        rule = self.branches[-1].rule
        return float(rule.weights(rule.regular[None], rule.out_of)[1][0])

    def reweighted(self, weight: Floats) -> "Scheme":
        """A flat scheme with other weights."""
        pairs = zip(self.items, weight.tolist(), strict=True)
        return replace(self, items=tuple(msgspec.structs.replace(a, weight=w) for a, w in pairs))

    @cached_property
    def unsupported(self) -> tuple[str, ...]:
        """Each thing in it that cannot be followed, and what is done in its place."""
        faults = [fault for column in range(len(self.nodes)) for fault in self._faults(column)]
        if self.items and self.stated_categories and not self.weight.any():
            faults.append("no assessment carries any weight")
        return tuple(faults)

    def _faults(self, column: int) -> Iterable[str]:
        node, is_category = self.nodes[column], column >= len(self.items)
        name = "the course total" if column == self.root else f"“{node.name}”"
        if node.formula and is_category:
            yield f"{name} is calculated by a formula, which counts only once the year has ended"
        elif node.formula:
            yield f"{name} is calculated by a formula, and is predicted like ordinary work"
        if node.aggregation not in AGGREGATIONS:
            yield f"{name} is aggregated by “{node.aggregation}”, and is taken as a weighted mean"
        if column == self.root:
            return
        parent = self.nodes[self.parents[column]]
        if parent.id != node.parent:
            why = (
                "is inside it or nested too deep"
                if node.parent in self.categories
                else "is not announced"
            )
            yield f"{name} is in the category “{node.parent}”, which {why}, and counts on its own"
        if node.extra_credit and parent.aggregation in RANKED:
            yield f"{name} is extra credit under “{parent.aggregation}”, and counts as other work"

    def fractions(self, marks: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """`score / out_of` in some columns, as it counts: from the minimum up."""
        lowest = self._lowest[columns]
        if not lowest.any():
            return marks
        return np.where(lowest == 0, marks, np.maximum((marks - lowest) / (1 - lowest), 0))

    @cached_property
    def _lowest(self) -> Floats:
        """By column: the minimum over the maximum. A natural total counts its parts from 0."""
        natural = np.array([each.aggregation == NATURAL for each in self.nodes] + [False])
        is_item = np.arange(len(self.nodes)) < len(self.items)
        from_zero = natural[:-1] | (is_item & natural[self.parents])
        return np.where(from_zero, 0, self._field("minimum") / self._field("out_of"))

    def total(
        self,
        marks: Floats,
        excused: Flags | None = None,
        overrides: Floats | None = None,
        missing_work: MissingWork = "gradebook",
    ) -> Floats:
        """Each learner's total as a gradebook works it out; NaN where it has none.

        `marks` and `overrides` are `score / out_of`, by assessment and by category.
        """
        none = np.full((len(marks), len(self.categories)), np.nan)
        stated = self.fractions(np.hstack([marks, none if overrides is None else overrides]))
        left_out = np.zeros(stated.shape, bool)
        left_out[:, : len(self.items)] = False if excused is None else excused
        owed = np.isnan(stated) & (missing_work == "zero")
        return self.aggregate(stated, left_out, owed)

    def aggregate(
        self, marks: Floats, excused: Flags, owed: Flags | None = None, *, so_far: bool = False
    ) -> Floats:
        """The total, from arrays with every column. A category's mark overrides its own total.

        An assessment that is `owed` is 0 even where empty marks are left out. `so_far` leaves
        them out everywhere.
        """
        owed = np.zeros(marks.shape, bool) if owed is None else owed & ~self.optional
        totals: dict[int, Total] = {}
        for column, children, rule in self.branches:
            values, owing = marks[:, children], owed[:, children]
            out_of = self._gathered(children, rule, totals, values, owing)
            zeros = not (so_far or self.nodes[column].exclude_empty)
            counted = ~excused[:, children] & (zeros | owing | ~np.isnan(values))
            totals[column] = rule.total(values, out_of, counted, owing)
        worked_out, stated = totals[self.root], marks[:, self.root]
        total = np.where(worked_out.out_of == 0, np.nan, worked_out.mark)
        return np.where(np.isnan(stated), total, stated)

    def _gathered(
        self,
        children: Ints,
        rule: Aggregation,
        totals: Mapping[int, Total],
        values: Floats,
        owing: Flags,
    ) -> Floats:
        """Put the subcategories' totals into `values` and `owing`. Return what each is out of."""
        places = np.flatnonzero(children >= len(self.items))
        natural = rule.method == NATURAL and len(places) > 0
        out_of = np.tile(rule.out_of, (len(values), 1)) if natural else rule.out_of
        for place in places:
            total, own = totals[children[place]], np.isnan(values[:, place])
            values[own, place], owing[:, place] = total.mark[own], total.owed
            if natural:
                lowest = self._lowest[children[place]]
                values[:, place] = lowest + (1 - lowest) * values[:, place]
                own &= ~np.isnan(total.out_of)
                out_of[own, place] = total.out_of[own]
        return out_of

    def shares(self, excused: Flags) -> Floats:
        """By column: the share of each learner's total, before any mark is dropped or capped."""
        within, points = np.zeros(excused.shape), dict[int, Floats]()
        counted = ~excused
        for column, children, rule in self.branches:
            out_of = _points(children, rule, points, len(excused))
            within[:, children], divisor = rule.weights(counted[:, children], out_of)
            if rule.method == NATURAL:
                points[column] = divisor * rule.points / (rule.out_of[rule.regular].sum() or 1)
            if self.excludes_empty[column] and not self.unplanned[column]:
                counted[:, column] &= divisor > 0
        within[:, self.root] = 1
        for column, children, _ in reversed(self.branches):
            within[:, children] *= within[:, [column]]
        return within


def _points(children: Ints, rule: Aggregation, points: Mapping[int, Floats], rows: int) -> Floats:
    """What each child is out of, where natural subcategories have each learner's own `points`."""
    own = [at for at, child in enumerate(children.tolist()) if child in points]
    out_of = np.tile(rule.out_of, (rows, 1)) if own else rule.out_of
    for place in own:
        out_of[:, place] = points[children[place]]
    return out_of


def cannot_follow(unsupported: Sequence[str]) -> str:
    """Some of a scheme's `unsupported`, as one clause about its year."""
    more = [f"and {len(unsupported) - _NAMED:,} more"] * (len(unsupported) > _NAMED)
    named = "; ".join([*unsupported[:_NAMED], *more])
    return f"its grading scheme cannot be followed exactly, so grades may be off: {named}"
