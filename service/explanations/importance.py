"""G: what matters across the whole course, as the mean size of each contribution."""

from typing import Any

from service.explanations.case import Case, has_peers, has_reasons
from service.explanations.explanation import Explanation
from trustcast.features import LABELS

TEMPLATE = """
{% set most = sizes[0][0] %}
<p class="says">{% if most %}Across the whole course this week, what moves predictions most is
  <b>{{ sizes[0][1] }}</b>.
  {% else %}So far nothing tells learners apart, so everyone has the same prediction.{% endif %}</p>
<ul class="bars">
  {% for size, label in sizes %}
  <li><span>{{ words.sentence(label) }}</span>
    {{ parts.bar(0, size / (most or 1), "plain") }}<b>{{ case.points(size) }}</b></li>
  {% endfor %}
</ul>
<p class="aside">Each bar shows how many points, up or down, one thing moves a predicted grade on
  average, over {{ words.counted(case.summary.size, "learner") }}.
  For any one learner the order can differ.</p>
"""


def _possible(case: Case) -> bool:
    return has_reasons(case) and has_peers(case)


def _values(case: Case) -> dict[str, Any]:
    timed = case.facts is None or "submission" in case.facts.year.record.feeds
    topics = [topic for topic in case.topics if timed or topic != "lateness"]
    sizes = [(case.summary.importance[topic], LABELS[topic]) for topic in topics]
    return {"sizes": sorted(sizes, reverse=True)}


EXPLANATION = Explanation(
    "importance", "G", "What counts most", "prediction", _possible, _values, TEMPLATE
)
