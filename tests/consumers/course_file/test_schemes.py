from datetime import date

import pytest

from consumers.course_file import schema
from consumers.course_file.rollover import roll_over
from tests.support.reading import COURSE, course_file, jsonl, read
from trustcast.errors import InputError

SCHEME = """
[[categories]]
name = "Homework"
weight = 40
aggregation = "mean"
drop_lowest = 1

[[assessments]]
name = "One"
category = "Homework"
due = 2026-09-20

[[assessments]]
name = "Two"
category = "Homework"
due = 2026-09-27

[[assessments]]
name = "Exam"
id = "42"
weight = 60
hidden_until = 2026-11-20
due = 2026-11-08

[[extensions]]
assessment = "Exam"
group = "evening"
due = 2026-11-10

[[extensions]]
assessment = "Exam"
learner = "bob"
due = 2026-11-12T12:00:00
"""


def events_file(folder):
    common = {"course": "physics", "year": "2026", "time": "2026-09-01"}
    groups = {"ada": "evening", "bob": "evening", "cy": None}
    events = [{"type": "enrolment", "learner": who, "group": at} for who, at in groups.items()]
    events += [
        {"type": "mark", "learner": "ada", "assessment": work, "score": score, "out_of": 10}
        for work, score in {"One": 2, "Two": 10, "42": 5}.items()
    ]
    return jsonl(folder / "events.jsonl", [common | each for each in events])


def test_a_course_file_states_categories_hiding_and_extensions(tmp_path):
    year = read(course_file(tmp_path, assessments=SCHEME), events_file(tmp_path)).year
    final = year.final()
    assert final.average.tolist() == pytest.approx([14, 0, 0])
    assert final.due[:, 0] == pytest.approx([65, 66.5, 63], abs=1e-3)
    assert year.as_of_week(10).hidden[0].tolist() == [True, False, False]
    assert not year.as_of_week(11).hidden.any()


def test_next_years_file_keeps_the_scheme_and_no_learners_own_date():
    this_year = schema.parse(COURSE + "pass_mark = 9\nexclude_empty = true\n" + SCHEME, "file")
    text = roll_over(this_year, None, None, []).text()
    next_year = schema.parse(text, "file")
    assert "bob" not in text and next_year.categories == this_year.categories
    assert (next_year.pass_mark, next_year.exclude_empty) == (9, True)
    assert next_year.scheme.weight.tolist() == [20, 20, 60]
    assert next_year.assessments[2].hidden_until == date(2027, 11, 19)
    (extension,) = next_year.extensions
    assert (extension.group, extension.due) == ("evening", date(2027, 11, 9))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"mean"', '"average"', "`aggregation` of 'Homework'.*none of natural"),
        ('"mean"', '"natural"', "`out_of` of 'One' is left to fill in"),
        ('"mean"', '"weighted_mean"', "`weight` of 'One' is left to fill in"),
        ('name = "Homework"', 'name = "Home"', "category 'Homework', which is not listed"),
        ('name = "Homework"', 'name = "course"', "no category can be named"),
        ('"mean"', '"mean"\nparent = "Homework"', "'Homework' is inside itself"),
        ("weight = 60", "weight = 60\nminimum = 100", "`minimum` of 'Exam'"),
        ('assessment = "Exam"', 'assessment = "Oral"', "'Oral', which is not listed"),
        ('group = "evening"', "", "either a `learner` or a `group`"),
        ('group = "evening"', 'learner = "bob"', "listed twice for 'bob'"),
    ],
)
def test_a_scheme_with_a_slip_is_refused_with_its_cause(old, new, message):
    with pytest.raises(InputError, match=message):
        schema.parse(COURSE + SCHEME.replace(old, new), "physics.toml")
