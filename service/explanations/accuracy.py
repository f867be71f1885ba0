"""D: how often the predicted class was right, in percent and with its margin."""

from typing import Any

import numpy as np

from service.explanations.case import Case, has_quality
from service.explanations.explanation import Explanation
from trustcast.trust.indices import wilson

TEMPLATE = """
<p class="says">At this point of the course, the predicted class proved right for
  <b>{{ words.in_ten(accuracy) }}</b> past learners, taking all classes together.</p>
<div class="beside">
  <svg class="hundred" viewBox="0 0 200 200" aria-hidden="true">
    {% for dot in range(100) %}
    <circle class="{{ 'right' if dot < right else 'wrong' }}" cx="{{ 10 + dot % 10 * 20 }}"
      cy="{{ 10 + dot // 10 * 20 }}" r="7"/>
    {% endfor %}
  </svg>
  <div>
    <p><b class="large">{{ words.percent(accuracy) }} right</b>Allowing for chance,
      {{ words.between(low, high) }}.</p>
    <p>Each dot is 1 learner in 100. Full dots were predicted rightly, and hollow ones ended in
      another class.</p>
  </div>
</div>
{{ parts.tested_on(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    accuracy = case.quality["accuracy"]
    low, high = wilson(np.array(accuracy), np.array(case.quality["learners"]))
    right = min(round(100 * accuracy), 100 if accuracy == 1 else 99)
    return {"accuracy": accuracy, "right": right, "low": float(low), "high": float(high)}


EXPLANATION = Explanation(
    "accuracy", "D", "How often right", "accuracy", has_quality, _values, TEMPLATE
)
