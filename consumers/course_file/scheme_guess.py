"""A draft's weights and categories, worked out from a gradebook's totals."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np
from pydantic import ValidationError

from consumers.course_file.draft import CHECK, FITS, CourseDraft
from consumers.course_file.schema import CourseFile
from consumers.exports.parsed import GradebookExport, some
from consumers.exports.totals import structure, weights
from consumers.exports.totals.comparison import TotalsComparison, compare
from consumers.exports.totals.structure import GradeNode, Structure
from consumers.exports.totals.weights import Rule
from trustcast.course.aggregation import MEAN, NATURAL, SIMPLE
from trustcast.course.scheme import ROOT
from trustcast.folding import folded

Entry = dict[str, Any]
_TOTAL_WORDS = re.compile(r"^(total( de)?|summe für) | (total|gesamt)(?= #\d+$|$)", re.IGNORECASE)
_SCHEME = ("assessments", "categories", "letters", "aggregation", "drop_lowest", "exclude_empty")


def work_out(draft: CourseDraft, books: Sequence[GradebookExport]) -> None:
    """From the gradebook that tells most. The result is checked as an import would check it."""
    totals = [(book, total) for book in books if (total := structure.course_total(book))]
    if not totals or not draft.values["assessments"]:
        return
    book, total = max(totals, key=lambda pair: (pair[1].has_percentages, pair[1].marked.sum()))
    found = structure.infer(book, total, lambda _: None)
    if found.root:
        _SchemeWriter(draft, found.root).write()
    stated = {name: draft.values[name] for name in _SCHEME if name in draft.values}
    try:
        course_file = CourseFile(course="draft", year="draft", start=date.min, weeks=1, **stated)
    except ValidationError:  # such as a name that is too long, which an import will point out
        draft.to_do["weight"] = CHECK, "not checked against the course totals"
        return
    if compared := compare(book, course_file, np.ones(len(book.people), bool)):
        del draft.to_do["weight"]
        mark, why = _verdict(found, compared)
        draft.to_do["weights" if mark == FITS else "weight"] = mark, why
    if found.root and not total.has_percentages and "out_of" in draft.to_do:
        why = "guessed. Tick Percentage in the export: that shows the maxima, and any extra credit"
        draft.to_do["out_of"] = CHECK, why


def _verdict(found: Structure, compared: TotalsComparison) -> tuple[str, str]:
    few = found.learners < found.assessments + weights.SPARE_LEARNERS
    if not found.root or not compared.fits:
        return CHECK, _failure(found, compared, few)
    doubts, whose = list(_doubts(found.root)), f"those of all {len(compared.gaps):,} learners"
    if few:
        doubts.append(f"With so few learners for {found.assessments} assessments, others may too")
    if compared.differing:
        whose = f"all but those of {compared.differences()}"
        doubts.insert(0, "They may have excused work or an overridden total")
    fit = f"worked out from the course totals, and give {whose}"
    return CHECK if doubts else FITS, ". ".join([fit, *doubts])


def _failure(found: Structure, compared: TotalsComparison, few: bool) -> str:
    why = "no weights fit the course totals"
    if few:
        why = f"{found.learners} learners' totals are too few to work out "
        why += f"{found.assessments} weights"
    elif found.unexplained:
        why += f", nor {some(found.unexplained)}"
    kept = "These" if found.root else "Each assessment weighs its maximum, and these"
    if not compared.differing:
        return f"{why}. {kept} are a guess"
    return f"{why}. {kept} miss the totals of {compared.differences()}"


def _doubts(root: GradeNode) -> Iterator[str]:
    ruled = [(node, node.rule) for node in root.walk() if node.rule]
    if loose := [node.column.name for node, rule in ruled if not rule.determined]:
        yield f"Other weights would fit {some(loose)} as well"
    if unmarked := [node.column.name for node in root.walk() if not node.column.marked.any()]:
        yield f"Nobody has a mark for {some(unmarked)}, so those weights are guesses"
    extra = [node.parts[at] for node, rule in ruled for at in np.flatnonzero(rule.extra_credit)]
    if extra:
        yield f"Taken for extra credit: {some([part.column.name for part in extra])}"


class _SchemeWriter:
    def __init__(self, draft: CourseDraft, root: GradeNode) -> None:
        self._draft, self._root = draft, root
        self._assessments = {folded(each["name"]): each for each in draft.values["assessments"]}
        self._categories: list[Entry] = []

    def write(self) -> None:
        draft = self._draft
        for entry in self._assessments.values():
            entry["weight"] = 0  # unless this gradebook has it
        draft.values |= _stated(self._category(self._root, None))
        if self._categories:
            draft.values["categories"] = list(map(_stated, self._categories))
            draft.to_do.pop("totals", None)
        letters = {word: worth for n in self._root.walk() for word, worth in n.letters.items()}
        if letters:
            draft.values["letters"] = dict(sorted(letters.items(), key=lambda pair: -pair[1]))
            draft.to_do["letters"] = CHECK, "from the totals, with the best word as full marks"

    def _category(self, node: GradeNode, name: str | None) -> Entry:
        """Write its parts, and return its own keys."""
        if not (rule := node.rule):
            return {}
        method, shares = self._method(node, rule)
        for part, weight, extra in zip(node.parts, shares, rule.extra_credit, strict=True):
            own: Entry = {"weight": weight, "out_of": part.column.out_of}
            own |= {"extra_credit": True} if extra else {}
            if part.rule:
                category: Entry = {"name": self._name(part), "parent": name} | own
                self._categories.append(category)
                category |= self._category(part, category["name"])
            elif entry := self._assessments.get(folded(part.column.name)):
                own["out_of"] = own["out_of"] if part.column.marked.any() else entry["out_of"]
                entry |= own | _stated({"category": name})
        keys = {"drop_lowest": rule.drop_lowest, "exclude_empty": rule.exclude_empty}
        keys = {key: value for key, value in keys.items() if value}
        return {"aggregation": method} | keys | ({"out_of": None} if method == NATURAL else {})

    def _method(self, node: GradeNode, rule: Rule) -> tuple[str | None, Sequence[float | None]]:
        """The category's `aggregation`, None for a weighted mean, and the `weight` of each part."""
        no_weights = [None] * len(node.parts)
        if rule.basis == "points":
            # The points of a category that leaves empty marks out differ between learners.
            varies = any(each.maxima is not None for each in (node, *node.parts))
            is_nested = any(part.parts for part in self._root.parts)
            if varies and is_nested and all(part.column.marked.any() for part in node.parts):
                return NATURAL, no_weights
            if rule.extra_credit.any():
                return SIMPLE, no_weights
            return None, [part.column.out_of for part in node.parts]
        if rule.basis == "equal" and not rule.extra_credit.any():
            return MEAN, no_weights
        whole = rule.weights[~rule.extra_credit].sum() if rule.basis == "equal" else 1
        percent = (100 * rule.weights / whole).round(4).tolist()
        return NATURAL if rule.extra_credit.any() else None, percent

    def _name(self, node: GradeNode) -> str:
        name = _TOTAL_WORDS.sub("", node.column.name, 1).strip()
        taken = {ROOT, "", *(folded(each["name"]) for each in self._categories)}
        return node.column.name if folded(name) in taken else name


def _stated(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value is not None}
