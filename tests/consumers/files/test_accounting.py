"""Every row or cell that is read ends as stored, repeated, ignored with a true reason, or refused.

Each file is made of rows whose fate is known beforehand, and is imported twice into a real store.
"""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.common import people
from consumers.common.options import DEFAULT_OPTIONS
from consumers.exports.mapped import FILTERED
from consumers.exports.marks import EMPTY_ROW, NO_MARK
from consumers.exports.parsed import NO_LEARNER
from consumers.exports.roster import STRANGER
from consumers.tables.table import RAGGED
from jobs.imports import files
from tests.support import stores
from tests.support.platforms import TEACHER, as_csv, logged, moodle_gradebook, moodle_log
from tests.support.reading import course_file, write
from trustcast.store.events.writer import EventWriter

ESSAY, FINAL = "Assignment: Essay", "Quiz: Final"
EVENT = "an event"
OVER = "`score` is more than 1.5 times `out_of`"
REFUSALS = {NO_MARK, OVER, RAGGED, "the time is not a date", "`learner` is missing"}
CELLS = {"7": EVENT, "6,5": EVENT, "50 %": EVENT, "EX": EVENT, "": None, "-": None}
CELLS |= {"soon": NO_MARK, "99": OVER}
DAY, ADA = "2026-09-23", ("Ada Byron", 70)
cells = st.sampled_from(list(CELLS))
quick = settings(max_examples=10)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    def check(fates, *texts, tables=()):
        folder = tmp_path_factory.mktemp("import")
        writer = EventWriter(stores.opened(f"sqlite:///{folder}/store.db"))
        entries = ", ".join(f"{{ {entry} }}" for entry in tables)
        paths = [course_file(folder, f'not_learners = ["tess"]\ntables = [{entries}]')]
        paths += [write(folder / f"{n}.csv", text) for n, text in enumerate(texts)]
        expected = Counter(filter(None, fates))
        events = expected.pop(EVENT, 0) + 3  # with the course and its two assessments
        for again in (False, True):
            result = files.run(writer, paths, DEFAULT_OPTIONS)[1]
            assert +result.refused == {r: n for r, n in expected.items() if r in REFUSALS}
            assert +result.ignored == {r: n for r, n in expected.items() if r not in REFUSALS}
            total = events + 1  # `not_learners` retracts an enrolment
            assert (result.stored, result.repeated) == ((0, total) if again else (total, 0))

    return check


def if_filled(cell, reason):
    return CELLS[cell] and reason


@quick
@given(st.lists(st.tuples(st.sampled_from("LLLtx"), cells, cells, cells, cells), max_size=8))
def test_a_moodle_gradebook(check, drawn):
    rows, fates = [("Ada Byron", 7, "", "", "", "")], [EVENT]
    for n, (who, essay, final, unlisted, total) in enumerate(drawn, 10):
        rows.append(
            ("Test Student" if who == "t" else f"Learner L{n}", n, essay, final, unlisted, total)
        )
        if who == "x":
            rows[-1] = ("Tess Tutor", "tess", *rows[-1][2:])
        if who != "L":
            fates.append(people.NOBODY if who == "t" else people.EXCLUDED)
            continue
        fates += [EVENT, CELLS[essay], CELLS[final], if_filled(total, "'Labs total' is a total")]
        fates.append(if_filled(unlisted, "'Poll' is not among the course file's assessments"))
    items = [f"{name} (Real)" for name in (ESSAY, FINAL, "Poll", "Labs total")]
    check(fates, moodle_gradebook("2026-12-01", rows, items))


@quick
@given(st.lists(st.tuples(st.booleans(), cells, cells), max_size=8))
def test_a_canvas_gradebook(check, drawn):
    rows = [("Student", "ID", "Section", f"{ESSAY} (1)", "Survey (2)")]
    rows += [("Points Possible", "", "", 20, 0), ("Ada", 7, "A", "", "")]
    fates = [EVENT]
    for n, (has_id, essay, survey) in enumerate(drawn, 10):
        rows.append((f"L{n}", n if has_id else "", "A", essay, survey))
        unlisted = if_filled(survey, "'Survey' is not among the course file's assessments")
        fates += [EVENT, CELLS[essay], unlisted] if has_id else [NO_LEARNER]
    check(
        fates, as_csv((*row, {0: f"{FINAL} (3)", 1: 10}.get(at, "")) for at, row in enumerate(rows))
    )


LOG_ROWS = {
    logged(DAY, ADA): [EVENT],
    logged(DAY, ADA, "submitted", ESSAY): [EVENT, EVENT],
    logged(DAY, ADA, "submitted", "Assignment: Draft"): [EVENT],
    logged(DAY, TEACHER, "graded", ESSAY, ADA): [STRANGER],
    logged(DAY, ("Guest user", 1)): [people.NOBODY],
    logged(DAY, ("Tess", 3)): [people.EXCLUDED],
    logged("2025-01-01", ADA): ["it is long before or after the year"],
    logged("soon", ADA): ["the time is not a date"],
    (*logged(DAY, ADA)[:-2], "cli", ""): ["a script did it"],
    logged(DAY, ADA)[:4]: [RAGGED],
}


@quick
@given(st.lists(st.sampled_from(list(LOG_ROWS)), max_size=20))
def test_a_log(check, drawn):
    rows = [logged(DAY, ADA), *drawn]
    book = moodle_gradebook("2026-12-01", [("Ada Byron", 7, "-", "-")])
    check([EVENT, *(fate for row in rows for fate in LOG_ROWS[row])], moodle_log(rows), book)


@quick
@given(
    st.lists(
        st.tuples(st.sampled_from(["mark", "view", "other"]), st.booleans(), cells), max_size=12
    )
)
def test_a_table_that_two_entries_share(check, drawn):
    tables = [
        'type="mark", learner="Who", assessment="Work", score="Got", only={ What = "mark" }',
        'type="activity", learner="Who", time="Day", only={ What = "view" }',
    ]
    rows = [("What", "Who", "Day", "Work", "Got"), ("mark", "ada", DAY, ESSAY, 5)]
    fates = [EVENT, EVENT]
    for n, (what, named, cell) in enumerate(drawn):
        rows.append((what, f"u{n}" * named, DAY, ESSAY, cell))
        fates += {
            "mark": [EVENT, CELLS[cell] or EMPTY_ROW] if named else [NO_LEARNER],
            "view": [EVENT if named else "`learner` is missing"],
            "other": [FILTERED],
        }[what]
    check(fates, as_csv(rows), tables=tables)


@quick
@given(st.lists(st.tuples(cells, cells, st.sampled_from(["", "12"])), min_size=1, max_size=8))
def test_a_table_of_marks_and_outcomes(check, drawn):
    tables = ['type="mark", learner="Who"', 'type="outcome", learner="Who", average="End"']
    rows = [("Who", ESSAY, "Overall", "End"), *((f"u{n}", *row) for n, row in enumerate(drawn))]
    fates = []
    for essay, total, end in drawn:
        fates += [EVENT, CELLS[essay], if_filled(total, "'Overall' is a total")]
        fates.append(EVENT if end else "the row has no 'End'")
    check(fates, as_csv(rows), tables=tables)


EVENT_ROWS = {
    ("activity", "physics", "2026", DAY, "ada", "", "", ""): EVENT,
    ("mark", "physics", "2026", DAY, "ada", ESSAY, "6,5", "20"): EVENT,
    ("mark", "physics", "2026", DAY, "ada", ESSAY, "99", "20"): OVER,
    ("activity", "physics", "2026", DAY, "\\N", "", "", ""): "`learner` is missing",
    ("activity", "physics"): RAGGED,
    ("",) * 8: None,
}


@quick
@given(st.lists(st.sampled_from(list(EVENT_ROWS)), max_size=20))
def test_a_table_of_events(check, rows):
    header = ("type", "course", "year", "time", "learner", "assessment", "score", "out_of")
    check(map(EVENT_ROWS.get, rows), as_csv([header, *rows]))
