import html
import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service import explanations
from service.explanations.reasons import reasons
from tests.support import study_school
from tests.support.events import event, mark, plan
from tests.support.facts import facts_of, with_earned
from tests.support.study_school import MARKUP, WEEK
from trustcast.course.grading import Grading
from trustcast.events.batch import YearId
from trustcast.facts.predictions import CohortSummary
from trustcast.features import LABELS
from trustcast.store.events import loading
from trustcast.store.facts.reading import PastYear


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    return study_school.copy(tmp_path_factory)


def load(school, week=None, learner=None):
    context, name = school
    with context.store.read() as db:
        case = explanations.load(db, name, learner or study_school.learners(*school)[0], week)
        cohort = case and case.cohort
        return case and replace(case, read_cohort=lambda: cohort)


def everyones(case):
    return [replace(case, said=row) for row in case.cohort.to_dict("records")]


@pytest.fixture(scope="module")
def case(school):
    return load(school)


def text(key, case):
    page = str(explanations.ALL[key].render(case))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def number(shown):
    return Decimal(shown.replace("−", "-"))


def with_said(case, **said):
    return replace(case, said=case.said | said)


def test_a_stored_run_supports_the_studys_eight_and_the_ninth(case):
    assert "".join(each.letter for each in explanations.offered(case)) == "ABCDEFGHI"


@pytest.mark.parametrize("week", [1, WEEK])
def test_every_explanation_can_be_drawn_for_every_learner_with_no_script_or_style(school, week):
    first = study_school.learners(*school)
    case = next(filter(None, (load(school, week, learner) for learner in first)))
    for each in everyones(case)[::3]:
        for explanation in explanations.offered(each):
            page = explanation.render(each)
            assert not re.search(r'\bnan\b|\binf\b|None|<script|style=|width="-', page)
            assert not any(other in page for other in case.cohort.learner)


def test_stored_contributions_add_up_to_the_grade(case):
    total = case.cohort.filter(regex="^why_").sum(axis=1)
    assert np.abs(total - case.cohort.grade).max() < 1e-6


def test_the_figures_shown_add_up_to_the_grade_shown(case):
    for each in everyones(case):
        grade = Decimal(each.classed(each.grade))
        assert abs(float(grade) - each.grade) < 0.1
        bars, force = text("bars", each), text("force", each)
        base = number(re.search(r"A typical learner (\d\S*)", bars)[1])
        assert number(re.search(r"predicted grade (\d\S*)", bars)[1]) == grade
        for page in (bars, force):
            assert base + sum(map(number, re.findall(r"[+−]\d+\.\d", page))) == grade


@given(st.lists(st.floats(-3, 3), min_size=4, max_size=4), st.floats(0, 20))
def test_rounding_keeps_each_contribution_near_its_value_and_its_sign(case, exact, base):
    parts = dict.fromkeys(case.topics, 0.0) | dict(zip(case.topics, exact, strict=False))
    why = {f"why_{topic}": value for topic, value in parts.items()}
    made = with_said(case, why_base=base, grade=base + sum(exact), **why)
    shown = reasons(made)
    assert shown.base + sum(p.points for p in shown.parts) == pytest.approx(
        float(number(made.classed(made.grade)))
    )
    for topic, value in parts.items():
        (points,) = (part.points for part in shown.parts if part.label == LABELS[topic])
        assert abs(points - value) <= 0.2 and points * value >= 0


def test_the_sentences_name_the_strongest_reason_on_each_side(case):
    why = {f"why_{topic}": 0.0 for topic in case.topics} | {"why_marks": 2.0, "why_handed_in": -1.0}
    facts = facts_of(
        [*plan(), event("submission", 9, learner="ada", assessment="t1"), mark(10, 15)], 65
    )
    page = text(
        "sentences", replace(with_said(case, why_base=10.0, grade=11.0, **why), facts=facts)
    )
    assert re.search(r"helps most is marks so far .*adds 2\.0 points", page)
    assert re.search(r"room to gain in work handed in .*takes off 1\.0 points", page)


def test_accuracy_range_and_matrix_show_the_runs_own_test(case):
    confusion = [[40, 10, 0], [5, 20, 2], [0, 10, 8]]
    quality = {"confusion": confusion, "accuracy": 68 / 95, "grade_error": 1.5, "learners": 95}
    made = replace(with_said(case, predicted="medium_risk", grade=10.0), quality=quality)
    assert "72% right Allowing for chance, 63% to 79%" in text("accuracy", made)
    assert "about 8.5 to 11.5 out of 20" in text("range", made)
    matrix = text("confusion", made)
    assert "about 5 in 10 ended in that class" in matrix  # precision, where recall is 20 in 27
    assert "25% 50% right 25%" in matrix and "withheld" not in matrix.lower()


def test_a_small_row_of_the_matrix_cannot_be_found_from_the_others_and_the_total(case):
    confusion = [[81, 9, 0], [11, 8, 1], [6, 1, 7]]
    quality = case.quality | {"confusion": confusion, "learners": 124}
    matrix = text("confusion", replace(with_said(case, predicted="success"), quality=quality))
    assert re.findall(r"(\d+) learners", matrix) == ["98", "10"]  # the second is the rule's
    assert "Medium risk Withheld" in matrix and "High risk Withheld" in matrix


def test_how_sure_is_the_models_record_and_is_said_not_to_be_this_predictions_chance(case):
    sure, unsure = with_said(case, trust=0.97), with_said(case, trust=0.41)
    for each in explanations.offered(case):
        said = "It is not the chance that this one" in explanations.panel(case, each.key)
        assert said == (each.key in ("accuracy", "range", "confusion"))
        if said:
            assert text(each.key, sure) == text(each.key, unsure)
            assert f"Tested on {case.quality['learners']} past learners" in text(each.key, case)


def test_importance_ranks_by_the_mean_size_of_contributions(case):
    cohort = case.cohort.assign(why_lateness=np.resize([-9, 9], len(case.cohort)))
    assert "most is timing of work . Timing of work 9.0" in text(
        "importance", replace(case, summary=CohortSummary.of(cohort))
    )


def test_past_years_are_those_that_closed_and_count_who_stayed(school, case):
    context, name = school
    assert [each.year for each in case.past] == [str(int(name.year) - n) for n in (1, 2)]
    with context.store.read() as db:
        last = YearId(name.course, case.past[0].year)
        final = loading.load(db, last, context.settings.defaults).final()
    stayed = final.average[np.isnan(final.left)].round(9)
    assert sum(case.past[0].counts.values()) == len(stayed)
    assert case.past[0].counts["high_risk"] == (stayed < 8).sum()


def test_a_cohort_of_under_ten_gets_no_comparison(case):
    small = replace(case, summary=CohortSummary.of(case.cohort.head(9)))
    assert not {"peers", "importance"} & {each.key for each in explanations.offered(small)}
    assert 'data-explanation="bars"' in explanations.panel(small, "peers")


def test_a_small_class_is_withheld_and_cannot_be_found_by_subtraction(case):
    past = [
        PastYear("2001", {"success": 80, "medium_risk": 17, "high_risk": 3}),
        PastYear("2000", {"success": 4, "medium_risk": 0, "high_risk": 0}),
    ]
    page = text("peers", replace(case, past=past))
    assert "2001 100 learners ● Success 80% The rest is withheld" in page
    assert "2000 These figures are withheld" in page


@pytest.mark.parametrize(
    ("predicted", "earned", "open_share", "says"),
    [
        ("medium_risk", 5, 0.5, "14.1 out of 20 on the remaining work would take you up to"),
        ("high_risk", 3, 0.5, "10.0 out of 20 on the remaining work would take you up to"),
        ("success", 8, 0.5, "8.1 out of 20 on the remaining work would be enough for"),
        ("medium_risk", 7, 0.2, "5.0 out of 20 on the remaining work would be enough for"),
        ("success", 13, 0.2, "already enough for “success”"),
        ("high_risk", 2, 0.1, "Your teacher can help"),
        ("high_risk", 2, 0, "announced so far has been marked, and it comes to 2.0"),
    ],
)
def test_what_it_would_take_fits_where_the_learner_stands(
    case, predicted, earned, open_share, says
):
    made = replace(with_said(case, predicted=predicted), facts=with_earned(earned, open_share))
    assert says in text("needed", made)


def test_a_teacher_is_not_spoken_to_as_the_learner(case):
    for key in explanations.ALL:
        assert not re.search(r"\byour?\b", text(key, replace(case, own=False)), re.IGNORECASE)


def test_two_classes_named_in_markup_on_another_scale_stay_text(case):
    made = replace(
        with_said(case, predicted=MARKUP),
        grading=Grading(100, ("pass", MARKUP), (50,), (True,)),
        summary=CohortSummary.of(case.cohort.assign(predicted=MARKUP)),
        quality=case.quality | {"confusion": [[30, 5], [5, 20]]},
        past=[PastYear(MARKUP, {"pass": 20, MARKUP: 20})],
    )
    for key in explanations.ALL:
        assert "<img" not in explanations.panel(made, key)
    assert all(MARKUP in text(key, made) for key in ("range", "confusion", "peers"))


def test_nobody_without_a_prediction_has_a_case(school):
    assert load(school, learner="nobody") is None and load(school, WEEK + 1) is None
