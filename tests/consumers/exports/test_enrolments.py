"""Who is in a course, as exports are imported week after week."""

from datetime import date, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from consumers.common.options import ReadingOptions
from consumers.exports.roster import STRANGER
from jobs.imports import files
from tests.support import stores
from tests.support.events import stored_year
from tests.support.platforms import TEACHER, as_csv, logged, moodle_gradebook, moodle_log
from tests.support.reading import course_file, marks_seen, write
from trustcast.errors import InputError
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter

ADA = ("Ada Byron", 70)
ITEMS = ["Suspended", "Assignment: Essay (Real)"]
VIEW = logged("2026-09-09 09:00", ("Learner L10", 10))


def day(week, weekday):
    return date(2026, 9, 7) + timedelta(weeks=week - 1, days=weekday)


def gradebook(week, numbers=range(10, 20), ada="absent"):
    rows = [(f"Learner L{n}", n, "", 5) for n in numbers]
    rows += [("Ada Byron", 7, "Yes" * (ada == "suspended"), 5)] * (ada != "absent")
    return moodle_gradebook(f"{day(week, 6)}T20:00", rows, ITEMS)


def change(week, action):
    return logged(f"{day(week, 2)} 09:00", TEACHER, action, whom=ADA)


class Course:
    def __init__(self, folder, more=""):
        self.folder, self.file = folder, course_file(folder, more)
        self.writer = EventWriter(stores.opened(f"sqlite:///{folder}/store.db"))

    def load(self, *texts, **options):
        paths = [write(self.folder / f"{n}.csv", text) for n, text in enumerate(texts)]
        return files.run(self.writer, [self.file, *paths], ReadingOptions(**options))[1]

    def active(self, *weeks):
        year = stored_year(self.writer.store)
        return [set((now := year.as_of_week(week)).learners[now.active]) for week in weeks]

    def has(self, learner, weeks):
        return [learner in active for active in self.active(*range(1, weeks + 1))]


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


@settings(max_examples=5)
@example(["absent", "suspended", "active", "suspended"], True)
@given(
    st.lists(st.sampled_from(["active", "suspended", "absent"]), min_size=4, max_size=4),
    st.booleans(),
)
def test_each_week_has_those_whom_its_export_showed_active(tmp_path_factory, later, with_log):
    course, states = Course(tmp_path_factory.mktemp("course")), ["active", *later]
    rows = [change(0, "enrolled")]
    for week, (before, state) in enumerate(zip(["active", *states], states, strict=False), 1):
        if before != state:
            moves = {before: "enrolled", state: "unenrolled"}
            rows.insert(0, change(week, moves.get("absent", "suspended")))
        course.load(gradebook(week, ada=state), *[moodle_log(rows)] * with_log)
    assert course.has("7", 5) == [state == "active" for state in states]


def test_a_second_suspension_is_not_dated_by_the_first_one_in_an_old_log(course):
    log = moodle_log([change(2, "suspended")])
    for week, state in enumerate(["active", "suspended", "active", "suspended"], 1):
        course.load(gradebook(week, ada=state), log)
    assert course.has("7", 4) == [True, False, True, False]


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        (["enrolled", "unenrolled", "enrolled"], [True, False, True]),
        (["enrolled", "enrolled", "unenrolled"], [True, True, True]),  # enrolled in two ways
    ],
)
def test_one_log_shows_who_left_and_came_back(course, actions, expected):
    log = moodle_log(change(week, action) for week, action in enumerate(actions, 1))
    course.load(gradebook(9, ada="active"), log)
    assert course.has("7", 3) == expected


def test_with_no_gradebook_the_log_s_last_change_holds(tmp_path):
    course = Course(tmp_path, 'learner_id = "platform"')
    rows = [change(2, "unenrolled"), change(3, "enrolled"), change(4, "unenrolled")]
    course.load(moodle_log([logged(f"{day(1, 0)} 09:00", ADA), *rows]))
    assert course.has("70", 4) == [True, False, True, False]


def test_someone_suspended_before_the_start_does_not_come_back_with_it(course):
    course.load(gradebook(-1, ada="suspended"))
    assert course.has("7", 2) == [False, False]


def test_another_course_s_export_is_refused_unless_the_user_insists(course):
    course.load(gradebook(1))
    with pytest.raises(InputError, match=r"1 of its 300 learners are among the 10.*--new-learners"):
        course.load(gradebook(1, range(19, 319)))
    assert len(course.active(2)[0]) == 10
    course.load(gradebook(1, range(19, 319)), new_learners=True)
    assert len(course.active(2)[0]) == 309


def test_another_course_s_log_is_refused_although_it_shares_a_learner(course):
    course.load(gradebook(1))
    log = moodle_log(logged(f"{day(1, 2)} 09:00", (f"Learner L{n}", n)) for n in range(19, 40))
    with pytest.raises(InputError, match="1 of its 21 names are learners'"):
        course.load(log)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([range(10, 60)], range(10, 19)),  # one group
        ([range(10, 20)], range(10, 300)),  # a large intake
        ([range(10, 13)], range(20, 23)),  # a small course
        ([range(10, 20), range(20, 30)], range(20, 30)),  # two groups, in the first import
    ],
)
def test_this_course_s_exports_pass(course, first, second):
    course.load(*(gradebook(1, numbers) for numbers in first))
    assert not course.load(gradebook(2, second)).refused
    assert course.active(2)[0] >= set(map(str, second))


def test_a_list_of_participants_gives_groups_and_enrols_nobody(course):
    participants = as_csv(
        [
            ("First name", "Last name", "Email address", "Groups"),
            ("Ada", "Byron", "7@School.example", "Evening"),
            ("Tess", "Tutor", "tess@school.example", "Evening"),
        ]
    )
    with pytest.raises(InputError, match="does not say which are learners"):
        course.load(participants)
    course.load(gradebook(1, [10], "suspended"))
    assert course.load(participants).ignored == {STRANGER: 1}
    assert course.load(gradebook(2, [10], "suspended"), participants).stored == 0
    assert course.active(2) == [{"10"}]
    assert stored_year(course.writer.store).roster().group.dropna().to_dict() == {"7": "Evening"}


def test_an_export_that_lacks_a_whole_small_group_withdraws_nobody(course):
    def with_groups(week, numbers):
        rows = [(f"Learner L{n}", n, "Day" if n < 40 else "Evening") for n in numbers]
        return moodle_gradebook(f"{day(week, 6)}T20:00", rows, ["Group"])

    course.load(with_groups(1, range(10, 44)))
    course.load(with_groups(2, range(10, 40)))
    assert len(course.active(3)[0]) == 34


def test_a_log_that_comes_after_its_gradebook_dates_it_as_if_they_had_come_together(tmp_path):
    newcomer, marked = ("Learner L11", 11), ("Learner L12", 12)
    log = moodle_log(
        [
            logged(f"{day(4, 2)} 09:00", TEACHER, "graded", "Assignment: Essay", whom=marked),
            change(3, "suspended"),
            logged(f"{day(2, 2)} 09:00", TEACHER, "enrolled", whom=newcomer),
        ]
    )
    late, together = Course(tmp_path / "late"), Course(tmp_path / "together")
    late.load(gradebook(5, ada="suspended"))
    late.load(gradebook(6, ada="suspended"), log)
    together.load(gradebook(6, ada="suspended"), log)
    for course in (late, together):
        assert course.has("7", 4) == [True, True, False, False]
        assert course.has("11", 2) == [False, True]
        assert ("12", "Assignment: Essay") in marks_seen(stored_year(course.writer.store), 4)
    assert late.load(gradebook(6, ada="suspended"), log).stored == 0
    imports.undo(late.writer, 2)
    assert late.has("11", 2) == [False, True]


def test_a_mark_keeps_its_date_when_the_same_mark_is_given_again(course):
    def marking(week):
        when = f"{day(week, 2)} 09:00"
        return moodle_log([logged(when, TEACHER, "graded", "Assignment: Essay", whom=ADA)])

    course.load(gradebook(3, ada="active"), marking(2))
    assert course.load(gradebook(6, ada="active"), marking(5)).stored == 0


def test_a_learner_whom_the_default_export_drops_is_withdrawn_when_the_log_says(course):
    course.load(gradebook(1, ada="active"))
    course.load(gradebook(5), moodle_log([VIEW, change(3, "suspended")]))
    assert course.has("7", 4) == [True, True, False, False]


def test_a_suspension_long_before_the_start_is_dated_by_the_log(course):
    course.load(gradebook(5, ada="suspended"), moodle_log([VIEW, change(-15, "suspended")]))
    assert course.has("7", 2) == [False, False]


def test_learners_are_there_from_a_start_that_is_corrected_to_an_earlier_one(course):
    right = course.file.read_text()
    course.file.write_text(right.replace("2026-09-07", "2026-10-07"))
    course.load(gradebook(6))
    course.file.write_text(right)
    course.load(gradebook(6))
    assert course.has("10", 2) == [True, True]


def test_the_log_dates_the_first_marks_that_follow_a_roster(course):
    def essay(week, mark):
        return moodle_gradebook(f"{day(week, 6)}T20:00", [("Ada Byron", 7, "", mark)], ITEMS)

    marking = logged(f"{day(2, 2)} 09:00", TEACHER, "graded", "Assignment: Essay", whom=ADA)
    course.load(essay(5, "-"))
    course.load(essay(6, 5), moodle_log([marking]))
    assert marks_seen(stored_year(course.writer.store), 2) == {("7", "Assignment: Essay"): 0.25}


@pytest.mark.parametrize(("cell", "seen"), [(15, [0.75]), ("-", [])])
def test_a_second_export_on_monday_corrects_the_week_that_has_just_ended(course, cell, seen):
    for hour, mark in ((10, 3), (11, cell)):
        rows = [("Ada Byron", 7, "", mark)]
        course.load(moodle_gradebook(f"{day(6, 0)}T{hour}:00", rows, ITEMS))
    assert list(marks_seen(stored_year(course.writer.store), 5).values()) == seen


def test_what_a_later_export_also_takes_back_outlasts_an_undo(course):
    for week, cells in ((2, ("Yes", 5)), (3, ("", "-")), (4, ("", "-"))):
        course.load(moodle_gradebook(f"{day(week, 6)}T20:00", [("Ada Byron", 7, *cells)], ITEMS))
    imports.undo(course.writer, 2)
    assert course.active(4) == [{"7"}]
    assert marks_seen(stored_year(course.writer.store), 4) == {}


TABLES = """tables = [
    { type = "enrolment", learner = "Who", group = "Set" },
    { type = "withdrawal", learner = "Who", time = "Left" },
    { type = "outcome", learner = "Who", average = "Result" },
]"""


@pytest.mark.parametrize(
    "starts",
    [["10-07", "09-07"], ["08-07", "09-07"], ["09-07", "10-07", "09-07", "08-07", "09-07"]],
)
def test_a_table_with_no_dates_follows_a_corrected_start(tmp_path, starts):
    course = Course(tmp_path, TABLES)
    right = course.file.read_text()
    for start in starts:
        course.file.write_text(right.replace("2026-09-07", f"2026-{start}"))
        result = 12 if start == "09-07" else 3
        course.load(table := f"Who,Set,Left,Result\nada,A,2026-09-16,\nbob,A,,{result}\n")
    assert course.load(table).stored == 0
    imports.undo(course.writer, len(starts))
    assert course.active(1, 2, 9) == [{"ada", "bob"}, {"bob"}, {"bob"}]
    year = stored_year(course.writer.store)
    assert [str(year.as_of_week(w).outcome[1]) for w in (10, 11, 20)] == ["nan", "12.0", "12.0"]


def test_an_enrolment_stored_on_the_eve_of_a_wrong_start_gives_way_to_its_table(tmp_path):
    course = Course(tmp_path, TABLES)
    right = course.file.read_text()
    course.file.write_text(right.replace("2026-09-07", "2026-10-07"))
    course.load("type,course,year,time,learner\nenrolment,physics,2026,2026-10-06T00:00:00Z,ada\n")
    course.file.write_text(right)
    course.load("Who,Set,Left,Result\nada,A,2026-09-16,\n")
    assert course.has("ada", 6) == [True] + [False] * 5
