"""A first course file, from all that the exports show."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from consumers.common import people
from consumers.course_file import namesakes, scheme_guess, term
from consumers.course_file.draft import CHECK, FILL_IN, CourseDraft, Undecided
from consumers.course_file.survey import CourseActivity, Survey
from consumers.exports import item_headings, scores
from consumers.exports.parsed import GradeItem
from consumers.exports.totals.maxima import likeliest
from trustcast import headings, limits
from trustcast.errors import InputError
from trustcast.folding import folded

_LONGEST_PAUSE = timedelta(weeks=10)
_WEEK = timedelta(weeks=1)


def infer(survey: Survey, stated: dict[str, Any], today: date) -> CourseDraft:
    """`stated` holds the values that the user gave."""
    draft = CourseDraft(
        {"scale": 20, "marking_days": 14, "date_order": survey.hints.date_order} | stated
    )
    draft.values["platform_ids"] = [survey.platform_id] if survey.platform_id else []
    draft.values["tables"] = survey.mappings
    _assessments(draft, survey)
    scheme_guess.work_out(draft, survey.books)
    _calendar(draft, survey.seen, today)
    _name(draft, survey, today)
    _people(draft, survey)
    if "timezone" not in stated:
        draft.values["timezone"] = "UTC"
        draft.to_do["timezone"] = CHECK, "exports name no zone"
    start, weeks = draft.values.get("start"), draft.values.get("weeks")
    over = start and weeks and start + weeks * _WEEK <= today
    if not over and not any(book.complete for book in survey.books):
        draft.to_do["total_weight"] = FILL_IN, "or list the work that is still to come"
    if survey.mappings:
        draft.to_do["tables"] = CHECK, "guessed from the headings"
    for number, entry in enumerate(survey.mappings, 1):
        for name, value in entry.items():
            if isinstance(value, Undecided):
                draft.to_do[f"{name} of table {number}"] = FILL_IN, value.why
    if not survey.books and not survey.logs:
        del draft.values["marking_days"]
    return draft


def _name(draft: CourseDraft, survey: Survey, today: date) -> None:
    if "course" not in draft.values:
        draft.values["course"] = "-".join(headings.words(survey.seen.title or ""))[:60] or "course"
        draft.to_do["course"] = CHECK, "every year of the course must have this name"
    if "year" not in draft.values:
        exported_at = (book.exported_at for book in survey.books if book.exported_at)
        draft.values["year"] = str((draft.values.get("start") or next(exported_at, today)).year)
        if "start" not in draft.values:
            draft.to_do["year"] = CHECK, "the year of the export"


def _calendar(draft: CourseDraft, seen: CourseActivity, today: date) -> None:
    busy = term.busy_weeks(seen.active)
    if "start" not in draft.values:
        if any(later - week > _LONGEST_PAUSE for week, later in pairwise(busy)):
            raise InputError(
                f"These files run from {busy[0]} to {busy[-1]} with a long pause, like two years "
                "of a course. Give init one year's exports, or that year's --start and --weeks"
            )
        draft.to_do["start"] = FILL_IN, "the exports have no dates"
        if busy:
            dues = (entry["due"] for entry in draft.values["assessments"] if entry["due"])
            start = term.first_week(seen.active, busy[0], min(dues, default=None))
            why = f"learners came from {busy[0]}, and as often as in term from this Monday"
            draft.values["start"] = start
            draft.to_do["start"] = CHECK, why if start > busy[0] else "the first busy week's Monday"
    if "weeks" in draft.values:
        return
    draft.to_do["weeks"] = FILL_IN, "the exports do not show the end of the year"
    if busy and draft.values["start"] <= busy[-1] < today - 4 * _WEEK:
        weeks = math.ceil((busy[-1] + _WEEK - draft.values["start"]) / _WEEK)
        draft.values["weeks"] = min(weeks, limits.WEEKS)
        draft.to_do["weeks"] = CHECK, "up to the last busy week; more if the year went on"


def _assessments(draft: CourseDraft, survey: Survey) -> None:
    seen, found = survey.seen, dict[str, dict[str, Any]]()
    items, totals = defaultdict(list), dict[str, None]()
    for item in (item for book in survey.books for item in book.items if item.out_of != 0):
        if not item.left_out:
            items[item.id or folded(item.names[0])].append(item)
        elif item.left_out == item_headings.TOTAL:
            totals[item.names[0]] = None
    if totals:
        draft.to_do["totals"] = CHECK, f"left out, as totals: {', '.join(totals)[:300]}"
    for identity, copies in items.items():
        found[identity] = {"name": copies[0].names[0], "id": copies[0].id, "weight": None}
        found[identity] |= {"out_of": _maximum(draft, copies), "due": _due(seen, copies[0].names)}
    for identity, (work, out_of) in () if found else seen.marked.items():
        found[identity] = {"name": work.title or identity, "id": identity, "weight": None}
        found[identity] |= {
            "out_of": out_of or None,
            "due": _day(work.due) or _due(seen, [identity]),
        }
    entries = draft.values["assessments"] = list(found.values())
    maxima = Counter(entry["out_of"] for entry in entries if entry["out_of"])
    for entry in entries:
        entry["name"] = " ".join(entry["name"].split())
        entry["weight"] = entry["out_of"] or max(maxima, key=maxima.__getitem__, default=1)
        if not survey.books and not entry["out_of"]:
            del entry["out_of"]  # a statement has its own
    if entries:
        draft.to_do["weight"] = CHECK, "there are no course totals: each weighs its maximum"
    for name, why in (("due", "from when most learners had handed in"), ("out_of", None)):
        if why and any(entry[name] for entry in entries):
            draft.to_do[name] = CHECK, why
        if lacking := sum(not entry.get(name, True) for entry in entries):
            draft.to_do[f"{name} of {lacking} assessment{'s' * (lacking > 1)}"] = (
                FILL_IN,
                "not in the exports",
            )


def _maximum(draft: CourseDraft, copies: list[GradeItem]) -> float | None:
    highest = 0.0
    for item in copies:
        score, out_of, empty, excused = scores.of(item, {})
        words = item.marks.text("score").filter(np.isnan(score) & ~empty & ~excused)
        if len(words) and not item.marks.text("percent").is_valid().true_count:
            examples = ", ".join(pc.unique(words.cast("string"))[:8].to_pylist())[:200]
            draft.to_do["letters"] = FILL_IN, f"some marks are words: {examples}"
        percent = scores.percentages(item)
        in_heading = item.out_of or item.heading_out_of
        if stated := out_of[out_of > 0].tolist() or [in_heading] * bool(in_heading):
            return float(max(stated))
        if len(words) and np.isnan(score).all():
            return 100  # a scale, whose words are read as percentages
        if (percent > 0).any() and (
            ratio := (score * 100)[np.nanargmax(percent)] / np.nanmax(percent)
        ) > 0:
            return float(f"{ratio:.3g}")
        highest = max(highest, np.nan_to_num(score).max(initial=0))
    if not highest:
        return None
    draft.to_do["out_of"] = CHECK, "guessed from the highest mark"
    return likeliest(float(highest))


def _due(seen: CourseActivity, names: Sequence[str]) -> date | None:
    """The day by which three in four had handed in, once a fair share of the learners have."""
    wanted = set(map(folded, names))
    matching = (
        days
        for work, days in seen.handed_in.items()
        if wanted & {folded(work), folded(work.partition(":")[2])}
    )
    days = sorted(next(matching, {}).values())
    enough = len(days) >= max(map(len, seen.handed_in.values()), default=0) / 4
    return days[3 * (len(days) - 1) // 4] if days and enough else None


def _day(written: object) -> date | None:
    try:
        return date.fromisoformat(str(written)[:10])
    except ValueError:
        return None


def _people(draft: CourseDraft, survey: Survey) -> None:
    whole = [book for book in survey.books if book.complete]
    if survey.logs and not whole and not _names_match(survey):
        draft.values["learner_id"] = "platform"
    elif whole and "id_number" in whole[0].known_by:
        for name in ("id_number", "email"):
            if all(b.people[name].notna().all() and b.people[name].is_unique for b in whole):
                draft.values.setdefault("learner_id", name)
    named = {folded(name): name for book in whole for name in book.people.name.dropna()}
    if not whole:
        draft.values["not_learners"] = sorted(survey.seen.staff - {""})
        draft.to_do["not_learners"] = CHECK, "add staff who were not seen to teach"
    elif odd := [name for plain, name in named.items() if _may_not_be_learner(plain, survey.seen)]:
        draft.to_do["not_learners"] = CHECK, f"are these learners? {', '.join(odd[:8])}"
    namesakes.note(draft, whole, survey.logs)


def _names_match(survey: Survey) -> bool:
    """Whether a school's own table calls learners as the log does."""
    people = pd.concat([book.people for book in survey.books]) if survey.books else None
    known = () if people is None else {*people.name.dropna(), *people.platform.dropna()}
    logged = {folded(name) for log in survey.logs for name in log.rows.name.dropna().unique()}
    return not logged.isdisjoint(map(folded, known))


def _may_not_be_learner(name: str, seen: CourseActivity) -> bool:
    sounds_unreal = not {"test", "demo", "teste", "prueba", "admin"}.isdisjoint(name.split())
    return (sounds_unreal and not people.is_nobody(name)) or name in map(folded, seen.staff)
