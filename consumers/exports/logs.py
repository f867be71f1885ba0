"""Logs as clicks and submissions, and as evidence of when marks were given."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.common import people
from consumers.common.implied import Implied
from consumers.course_file.schema import LEAD, CourseFile
from consumers.exports import enrolments, grade_items, overlap
from consumers.exports.parsed import ActivityLog
from consumers.exports.roster import NAMESAKE, STRANGER, NameIndex
from consumers.exports.validation import checked, in_utc
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Refusal
from trustcast.folding import folded

Finder = Callable[[str, str | None], tuple[str | None, str | None]]
FACTS = ("learner", "assessment", "action", "time", "item")
_AFTER = timedelta(days=180)
_OUTSIDE = "it is long before or after the year"
_ROWS = 2**19


def of_course(log: ActivityLog, platform_ids: tuple[str, ...]) -> None:
    """Drop the rows of other courses from a log of the whole site."""
    courses = log.rows.course.dropna().unique().tolist()
    own = [each for each in courses if folded(each) in map(folded, platform_ids)]
    if len(courses) > 1 or (courses and platform_ids):
        if not own:
            raise InputError(
                f"{log.source} is a log of these courses: {', '.join(map(repr, courses[:10]))}. "
                "Name yours in the course file's platform_ids, or give init --platform-id"
            )
        kept = log.rows.course.isin(own)
        log.ignored["it is in another course"] += int((~kept).sum())
        log.rows, log.actions = log.rows[kept], log.actions[log.actions.course.isin(own)]


def accounts(log: ActivityLog, *more: str) -> pd.DataFrame:
    """The names and user ids that go together, from rows that are about one person only."""
    rows = log.rows
    alone = rows[rows.other_name.isna() | rows.other_name.isin(["-"])]
    return alone[["name", "user", *more]].dropna().drop_duplicates()


def teachers(log: ActivityLog) -> pd.DataFrame:
    teaching = log.actions[log.actions.action.isin(["graded", "taught"])]
    return teaching[["name", "user"]].drop_duplicates()


def by_user_id(course_file: CourseFile, logs: list[ActivityLog], implied: Implied) -> Finder:
    """With no gradebook, a learner is a Moodle user who does not teach."""
    staff = set()
    for log in logs:
        for name, user in teachers(log).astype(object).itertuples(index=False):
            staff.add(user if isinstance(user, str) else name)
    for person in staff:
        implied.staff(course_file.name, person)

    def find(name: str, user: str | None) -> tuple[str | None, str | None]:
        if course_file.excludes(name, user):
            return None, people.EXCLUDED
        return (None, people.STAFF) if (user or name) in staff else (user or name, None)

    return find


def add_accounts(names: NameIndex, logs: list[ActivityLog]) -> None:
    for log in logs:
        for name, user in accounts(log).itertuples(index=False):
            names.add_account(name, user)


def check_names(log: ActivityLog, names: NameIndex) -> None:
    """A log whose names are not the learners' would be ignored whole, as that of staff."""
    rows = log.rows
    accounts = rows.loc[rows.action.ne("enrolled"), ["name", "user"]].drop_duplicates("name")
    accounts = accounts[accounts.name.notna() & ~accounts.name.isin(teachers(log).name)]
    found = {name: names.find(name, user) for name, user in accounts.itertuples(index=False)}
    strangers = [name for name, (_, why) in found.items() if why == STRANGER and name != "-"]
    shared = sum(bool(learner) or why == NAMESAKE for learner, why in found.values())
    affected = (names.find(name, None)[1] != STRANGER for name in rows.other_name.dropna().unique())
    none = strangers and not shared and not any(affected)
    if none or overlap.is_slight(shared, shared + len(strangers), len(names)):
        raise InputError(
            f"{log.source}: {shared:,} of its {shared + len(strangers):,} names are learners'. The "
            f"log has {strangers[0]!r}, and the learners include {names.example!r}. If it is this "
            "course's log, export both with the same names, say who is who under [moodle_ids], or "
            f"list staff in not_learners. To read it as it is, {overlap.HOW_TO_INSIST}"
        )


def attribute(log: ActivityLog, course_file: CourseFile, find: Finder) -> pd.DataFrame:
    """Keep the rows that are a learner's, and return those on learners' work and enrolment."""
    rows = log.rows
    facts = _facts(log.actions, course_file, find)
    inside = rows.time.between(
        pd.Timestamp(course_file.start - LEAD), pd.Timestamp(course_file.end + _AFTER)
    )
    if len(rows) and not inside.any():
        raise InputError(
            f"{log.source} runs from {rows.time.min():%Y-%m-%d} to {rows.time.max():%Y-%m-%d}, but "
            f"{course_file.label} starts on {course_file.start}"
        )
    log.ignored[_OUTSIDE] += int((~inside).sum())
    rows = rows[inside]
    learner, why_not = _who(rows.name, rows.user, find)
    log.ignored.update({str(k): int(n) for k, n in why_not.value_counts().items() if k != NAMESAKE})
    for row in rows[np.asarray(why_not == NAMESAKE)].itertuples():
        payload = msgspec.json.encode({"name": row.name, "moodle_id": str(row.user)})
        log.refused.append(Refusal(f"{log.source}, row {row.row}", NAMESAKE, payload))
    log.rows = rows.assign(learner=learner)[learner.notna()]
    updated = log.rows[log.rows.learner.isin(facts.learner[facts.action == "suspended"])]
    last_clicks = updated.sort_values("time").drop_duplicates("learner", keep="last")
    last_clicks = last_clicks[["row", "learner", "time"]].astype({"learner": "str"})
    return pd.concat([facts, last_clicks.assign(action="clicked")], ignore_index=True)


def events(log: ActivityLog, facts: pd.DataFrame, course_file: CourseFile) -> Iterator[Batch]:
    yield Batch(refused=log.refused, ignored=log.ignored)
    for start in range(0, len(log.rows), _ROWS):
        clicks = log.rows.iloc[start : start + _ROWS]
        yield checked("activity", course_file, log.source, clicks[["row", "learner", "time"]])
    work = facts[facts.action.isin(["submitted", "attempted"]) & facts.assessment.notna()]
    yield checked(
        "submission", course_file, log.source, work[["row", "learner", "assessment", "time"]]
    )
    left, back = enrolments.logged_changes(facts, with_last=course_file.learner_id == "platform")
    yield checked("withdrawal", course_file, log.source, left)
    yield checked("enrolment", course_file, log.source, back)


def evidence(
    logs: list[ActivityLog], facts: list[pd.DataFrame], course_file: CourseFile
) -> pd.DataFrame:
    """The facts of several logs, with their times in UTC."""
    if not logs:
        return pd.DataFrame(columns=FACTS).astype({"time": "datetime64[us]"})
    every = pd.concat([each[list(FACTS)] for each in facts], ignore_index=True)
    every = grade_items.resolved(every, pd.concat(log.actions for log in logs), course_file)
    return every.assign(time=in_utc(pa.array(every.time), course_file))


def _facts(rows: pd.DataFrame, course_file: CourseFile, find: Finder) -> pd.DataFrame:
    other = rows.other_name.notna() & ~rows.other_name.isin(["-"])
    rows = rows[other | rows.action.isin(["submitted", "attempted"])]
    name = rows.other_name.astype("str").where(other, rows.name.astype("str"))
    learner, _ = _who(name, rows.other_user, find)
    # Of two assessments with one name, a log cannot say which it means.
    twins = {
        folded(each.name.removesuffix(" #2"))
        for each in course_file.assessments
        if " #2" in each.name
    }
    listed = {
        context: found.identity
        for context in rows.context.dropna().unique()
        if (found := course_file.assessment(None, context, context.partition(":")[2]))
        and folded(found.name) not in twins
    }
    facts = rows.assign(learner=learner, assessment=rows.context.astype("str").map(listed))
    by_moodle = rows.action.eq("grade_changed") & rows.user.isin(["-1", "0"])
    facts["action"] = facts.action.astype("str").mask(by_moodle, "recalculated")
    timely = facts.action.isin(["enrolled", "unenrolled", "suspended"]) | (
        facts.time >= pd.Timestamp(course_file.start - LEAD)
    )
    kept = facts[timely & learner.notna()]
    return kept.astype({"learner": "str", "assessment": "str"})


def _who(
    names: "pd.Series[str]", users: "pd.Series[str]", find: Finder
) -> tuple["pd.Series[str]", "pd.Series[str]"]:
    """Each row's learner, and why a row has none."""
    name_codes, distinct_names = pd.factorize(names)
    user_codes, distinct_users = pd.factorize(users)
    known_names, known_users = [*distinct_names.tolist(), "-"], [*distinct_users.tolist(), None]
    width = len(known_users)
    codes, pairs = pd.factorize(name_codes * width + user_codes % width)
    answers = [
        find(known_names[pair // width], known_users[pair % width]) for pair in pairs.tolist()
    ]
    learners, reasons = (
        pd.Series(
            pd.Categorical(pd.array([a[at] for a in answers], "str")).take(codes), names.index
        )
        for at in (0, 1)
    )
    return learners, reasons
