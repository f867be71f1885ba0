from string import Formatter

import pytest

from trustcast.alerts.wording import sentences, words
from trustcast.results import Alert

FACTS = {
    "observed": 0.125, "expected": 0.7, "bound": 0.5, "scale": 20,
    "since_week": 13, "judged_week": 12, "assessments": ["Test {4}"],
}  # fmt: skip
REASONS = [name for name, said in sentences("en")["reasons"].items() if "what" in said]


def blanks(language):
    book = sentences(language)
    return {
        (name, part): {blank for _, blank, *_ in Formatter().parse(text) if blank}
        for name, said in (book["reasons"] | {"mail": book["mail"]}).items()
        for part, text in said.items()
    }


def test_french_has_every_sentence_with_the_same_figures():
    assert blanks("fr") == blanks("en")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_every_reason_is_worded_with_no_blank_left(language):
    for reason in REASONS:
        alert = Alert(14, "data_gap", "marks", "firing", "", FACTS | {"reason": reason})
        said = words(alert, language)
        assert said.title
        assert "{" not in str(said).replace("Test {4}", "")


def test_marks_are_given_on_the_courses_scale_with_the_languages_decimal_sign():
    alert = Alert(14, "data_gap", "marks", "firing", "", FACTS | {"reason": "low_marks"})
    assert "average 2.5 out of 20, where about 14.0 was expected" in words(alert, "en").what
    assert "2,5 sur 20" in words(alert, "fr").what
