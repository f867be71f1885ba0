from string import Formatter

import pytest

from trustcast.alerts.wording import sentences, words
from trustcast.results import Alert

FACTS = {
    "observed": 0.125, "expected": 0.7, "bound": 0.5, "scale": 20,
    "model": "mine", "since_week": 13, "judged_week": 12, "assessments": ["Test {4}"],
}  # fmt: skip
REASONS = [name for name, parts in sentences("en")["reasons"].items() if "what" in parts]


def blanks(language):
    texts = sentences(language)
    return {
        (name, part): {blank for _, blank, *_ in Formatter().parse(text) if blank}
        for name, parts in (texts["reasons"] | {"mail": texts["mail"]}).items()
        for part, text in parts.items()
    }


def test_french_has_every_sentence_with_the_same_figures():
    assert blanks("fr") == blanks("en")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_every_reason_is_worded_with_no_blank_left(language):
    for reason in REASONS:
        alert = Alert(14, "data_gap", "marks", "firing", "", FACTS | {"reason": reason})
        parts = words(alert, language)
        assert parts.title
        assert "{" not in str(parts).replace("Test {4}", "")


def test_marks_are_given_on_the_courses_scale_with_the_languages_decimal_sign():
    alert = Alert(14, "data_gap", "marks", "firing", "", FACTS | {"reason": "low_marks"})
    assert "average 2.5 out of 20, where about 14.0 was expected" in words(alert, "en").what
    assert "2,5 sur 20" in words(alert, "fr").what


@pytest.mark.parametrize(
    ("count", "english", "french"),
    [(0, "0 pieces", "0 devoir,"), (1, "1 piece of", "1 devoir,"), (2, "2 pieces", "2 devoirs,")],
)
def test_pieces_of_work_agree_with_their_number(count, english, french):
    facts = FACTS | {"reason": "few_submissions", "observed": count}
    alert = Alert(14, "data_gap", "submissions", "firing", "", facts)
    assert english in words(alert, "en").what
    assert french in words(alert, "fr").what


def test_a_long_list_of_assessments_says_how_many_are_not_named():
    facts = FACTS | {"reason": "low_marks", "assessments": list("ABCDEFGH")}
    alert = Alert(14, "data_gap", "marks", "firing", "", facts)
    assert "for A, B, C, D, E, F and 2 more average" in words(alert, "en").what
