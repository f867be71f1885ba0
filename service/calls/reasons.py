"""Why a learner is at risk, in a few words that are true today."""

from collections.abc import Mapping
from typing import Any

from service.explanations import risks
from service.explanations.reasons import Reason
from service.presentation import wording
from trustcast.calls.reasons import MOST, NO_REASON
from trustcast.facts import LearnerFacts
from trustcast.features import LABELS
from trustcast.results.risks import RISKS


def in_words(row: Mapping[str, Any], facts: LearnerFacts | None) -> list[str]:
    """What raises either risk, the plainly bad first. One that has been put right is left out.

    Where a whole class is behind, nothing raises a risk above a classmate's: its bad facts stand.
    """
    found = (risks.of_prediction(row, name, facts) for name in RISKS)
    raising = {each.topic: each for risk in found if risk for each in risk.reasons}
    named = [each for each in raising.values() if each.fact.tone != "good"]
    bad = [each for topic in LABELS if (each := Reason(topic, 0, facts)).fact.tone == "bad"]
    reasons = sorted(named or bad, key=lambda each: each.fact.tone != "bad")
    by_fact = {each.value or each.label: each for each in reversed(reasons)}
    distinct = [each for each in reasons if each in by_fact.values()]
    return [_words(each) for each in distinct[:MOST]] or [NO_REASON]


def _words(reason: Reason) -> str:
    return wording.sentence(": ".join(filter(None, (reason.label, reason.value))))
