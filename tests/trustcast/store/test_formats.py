"""Stores hold these names. Change one only with a new version of its format, or a migration."""

import msgspec
import pytest

from trustcast.alerts import FEEDS
from trustcast.alerts.gaps import NO_DATA
from trustcast.alerts.wording import sentences
from trustcast.store import formats
from trustcast.store.serialization import DocumentFormat

TABLES = {
    "clicks": (1, "time local received learner kind count"),
    "prediction_events": (
        1,
        "time local received learner model classes week p0 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10 p11",
    ),
    "records": (
        3,
        "time local received id type learner assessment kind title group name email target start "
        "due detail score out_of average weight due_day count days excused cancelled arrived "
        "result category parent aggregation formula hidden_until minimum drop_lowest keep_highest "
        "extra_credit exclude_empty hidden override",
    ),
    "predictions": (
        1,
        "learner predicted could_be grade grade_low grade_high trust earned open_share "
        "hidden_marks "
        "risk_not_pass risk_leave p_ why_ value_ reason_",
    ),
    "at_risk": (1, "learner risk_not_pass risk_leave idle reason_"),
    "missed": (1, "learner risk_not_pass risk_leave reason_"),
    "beliefs": (1, "learner not_pass q_"),
    "models": (1, "learner model p_"),
    "next_work": (1, "learner handing_in mark"),
    "outcomes": (1, "learner average actual not_pass left result coursework"),
}
TALLIES = "tallies(tally(confusion given squared) variance(confusion given squared))"
FACTS = (
    "assessments bound cause course_classes expected follows judged_week model observed reason "
    "scale sent_classes since_week watched"
)
DOCUMENTS = {
    "run state": (
        1,
        "alerts(classes drop(classes explained week) "
        "gaps(assessments check expected found observed since stake symptom week) "
        "read_from sound_from under_floor work(marks points submissions)) "
        "evidence(due extra_handed_in extra_points marked variance) "
        f"quality(accuracy confusion grade_error learners) tallied {TALLIES}",
    ),
    "realised state": (1, f"classes {TALLIES} weeks"),
    "training record": (
        3,
        "borrowed borrowed_share excluded(course reason year) learners model own_learners "
        "recalibration rows starter_share version",
    ),
    "model run": (
        1,
        "agreement(bound dropped expected last_sound observed proven reference) "
        f"alerts(facts({FACTS}) kind message scope state week) "
        f"firing(facts({FACTS}) kind message scope state week) missed predicted served truth",
    ),
    "firing alerts": (1, f"facts({FACTS}) kind message scope state week"),
    "program result": (
        1,
        "courses drops(classes direction judged_week outcome since until) judged_week week",
    ),
    "notice": (
        1,
        f"alert(facts({FACTS}) kind message scope state week) name(course year) reminder week"
        "drop(classes direction judged_week outcome since until) program reminder week",
    ),
    "program contacts": (
        1,
        "calls(listed no_answer not_needed period reached unrecorded) "
        "trust(accuracy accuracy_high accuracy_low accuracy_withheld count_withheld "
        "expected expected_withheld learners level level_high level_low n n_high n_low precision "
        "stratum total_withheld view week)",
    ),
    "stratum sums": (1, "sums view week"),
    "shown counts": (1, "bands classes total"),
    "alert facts": (1, FACTS),
}
REASONS = (
    "model_drop model_recovering model_chance model_unchecked model_recovered model_replaced "
    "no_predictions unknown_learners learners_missed some_missed wrong_classes "
    "predictions_resumed predictions_repeated "
    "revised recovered under_floor over_floor void worse better few_submissions late_marks "
    "low_marks high_marks mixed_marks silence absence resumed corrected new_data year_ended "
    "recovering near_floor withheld withheld_firing no_submissions no_marks no_activity appeared "
    "many_leavers many_leavers_withheld few_leavers few_leavers_withheld leavers_usual "
    "run_again"
)


def field_names(kind):
    """A type's fields in order of name, each with its own in brackets."""
    if hasattr(kind, "fields"):
        inner = {field.encode_name: field_names(field.type) for field in kind.fields}
        return " ".join(f"{n}({inner[n]})" if inner[n] else n for n in sorted(inner))
    parts = [getattr(kind, name, None) for name in ("item_type", "value_type")]
    return "".join(map(field_names, filter(None, [*parts, *getattr(kind, "types", ())])))


def test_the_tables_keep_their_columns():
    assert {
        name: (each.version, {*each.columns, *each.optional, *each.prefixes})
        for name, each in (formats.BLOCKS | formats.ARTIFACTS).items()
    } == {name: (version, set(names.split())) for name, (version, names) in TABLES.items()}


def test_the_documents_keep_their_fields():
    assert {
        each.name: (each.version, field_names(msgspec.inspect.type_info(each.type)))
        for each in vars(formats).values()
        if isinstance(each, DocumentFormat)
    } == DOCUMENTS


def test_the_checks_keep_their_ids():
    assert NO_DATA == "no_data"
    assert {feed: set(checks) for feed, checks in FEEDS.items()} == {
        "submissions": {"few_submissions"},
        "marks": {"shifted_marks", "late_marks", "mixed_marks"},
        "activity": {"silence", "absence"},
    }


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_reasons_keep_their_ids(language):
    assert set(sentences(language)["reasons"]) == set(REASONS.split())
