import numpy as np

from tests.support.subtraction import exposed_by_sums
from trustcast import suppression
from trustcast.programs import disclosure
from trustcast.programs.records import WIDTH, Records

CLASSES = ["a", "b", "c"]


def random_school(rng):
    sizes = rng.integers([8, 2, 0], [40, 20, 14], (rng.integers(2, 9), 3)).astype(float)
    membership = rng.random((4, len(sizes))) < [[1], [0.8], [0.6], [0.4]]
    return sizes, suppression.withheld_parts(sizes), membership


def shown_headcounts(sizes, hidden, membership):
    records = Records(np.zeros((len(sizes), 1, WIDTH)))
    records.hidden_predicted[:, 0] = np.where(hidden, sizes, np.nan)
    return disclosure.shown_headcounts(membership, records)


def test_no_subtraction_of_programs_and_courses_gives_a_withheld_headcount():
    rng = np.random.default_rng(0)
    useful = leaks_without_the_rule = 0
    for _ in range(200):
        sizes, hidden, membership = random_school(rng)
        shown = shown_headcounts(sizes, hidden, membership)
        assert exposed_by_sums(sizes, hidden, membership, shown) == []
        useful += (shown & (membership @ hidden)).any()
        leaks_without_the_rule += bool(exposed_by_sums(sizes, hidden, membership, shown | True))
    assert useful > 30
    assert leaks_without_the_rule > 100


def test_many_rows_at_once_are_withheld_as_each_alone_is():
    sizes = np.random.default_rng(0).integers(0, [30, 16, 12], (500, 3))
    for row, withheld in zip(sizes, suppression.withheld_parts(sizes.astype(float)), strict=True):
        counts = suppression.headcounts(dict(zip(CLASSES, row.tolist(), strict=True)), CLASSES)
        assert [count is None for count in counts.values()] == withheld.tolist()


def test_a_lone_course_of_under_ten_is_left_out_and_several_count():
    school = np.ones((1, 3), bool)
    assert suppression.poolable(school, np.array([40.0, 30, 4])).tolist() == [True, True, False]
    assert suppression.poolable(school, np.array([40.0, 7, 4])).all()


def test_two_courses_that_show_their_levels_are_no_cover_for_their_sizes():
    def safe(courses, solvable):
        hidden = suppression.HiddenParts(
            np.full((courses, 1), 15.0), np.full((courses, 1), solvable)
        )
        return suppression.safe_sums(np.ones((1, courses), bool), [hidden])[0]

    assert [safe(2, True), safe(2, False), safe(4, True)] == [False, True, True]
