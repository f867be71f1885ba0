"""What raises a learner's risk of not passing, and of leaving."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from service.explanations.reasons import Reason
from service.presentation import facts as fact_words
from trustcast.facts import LearnerFacts
from trustcast.features import LABELS
from trustcast.results.risks import RISKS

COLUMNS = [f"reason_{risk}_{topic}" for risk in RISKS for topic in ("base", *LABELS)]
_LEAST_SHARE, _LEAST = 0.1, 0.005  # of the risk, and in all: a smaller reason is not named


class LearnerRisk(NamedTuple):
    risk: float
    typical: float | None  # that of a typical classmate, where reasons were kept
    reasons: list[Reason]  # that raise it, the strongest first; `points` is what each adds


def of_prediction(
    row: Mapping[str, Any], name: str, facts: LearnerFacts | None
) -> LearnerRisk | None:
    """None for a week that was published before there were risks."""
    risk, typical = row.get(f"risk_{name}"), row.get(f"reason_{name}_base")
    if risk is None:
        return None
    added = {topic: row.get(f"reason_{name}_{topic}") or 0 for topic in LABELS}
    if facts and not fact_words.knows_timing(facts):
        added["handed_in"] += added.pop("lateness")
    least = max(_LEAST_SHARE * risk, _LEAST)
    reasons = [Reason(topic, points, facts) for topic, points in added.items() if points >= least]
    named = [each for each in reasons if each.value != fact_words.NO_ACTIVITY_DATA]
    return LearnerRisk(risk, typical, sorted(named, key=lambda each: -each.points))
