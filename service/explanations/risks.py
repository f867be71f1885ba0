"""What raises a learner's risk of not passing, and of leaving."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from service.explanations.reasons import Reason
from service.presentation import facts as fact_words
from trustcast.facts import LearnerFacts
from trustcast.features import LABELS
from trustcast.results.risks import RISKS

COLUMNS = [f"reason_{risk}_{topic}" for risk in RISKS for topic in ("base", *LABELS)]
_COLUMN_OF = {risk: {topic: f"reason_{risk}_{topic}" for topic in LABELS} for risk in RISKS}
_LEAST_SHARE, _LEAST = 0.1, 0.005  # of the risk, and in all: a smaller reason is not named


class LearnerRisk(NamedTuple):
    risk: float
    typical: float | None  # that of a typical classmate, where reasons were kept
    reasons: list[Reason]  # that raise it, the strongest first; `points` is what each adds


def of_prediction(
    row: Mapping[str, Any], name: str, facts: LearnerFacts | None
) -> LearnerRisk | None:
    """None for a week that was published before there were risks."""
    if (risk := row.get(f"risk_{name}")) is None:
        return None
    added = {topic: row.get(column) or 0 for topic, column in _COLUMN_OF[name].items()}
    if facts and not fact_words.knows_timing(facts):
        added["handed_in"] += added.pop("lateness")
    least = max(_LEAST_SHARE * risk, _LEAST)
    unknown = fact_words.VISIT_TOPICS if facts and fact_words.lacks_activity(facts) else ()
    named = [topic for topic, points in added.items() if points >= least and topic not in unknown]
    named.sort(key=added.__getitem__, reverse=True)
    reasons = [Reason(topic, added[topic], facts) for topic in named]
    return LearnerRisk(risk, row.get(f"reason_{name}_base"), reasons)
