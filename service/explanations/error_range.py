"""E: the grade, give or take the model's mean absolute error."""

from typing import Any

from service.explanations.case import Case, has_quality
from service.explanations.explanation import Explanation
from service.presentation.wording import round_within_class

TEMPLATE = """
{% set scale = case.grading.scale %}
<p class="says">Predicted grades were off by {{ case.points(error) }} points on average. A miss
  of that size from {{ case.your }} {{ case.classed(case.grade) }} gives
  <b>about {{ case.points(low) }} to {{ case.points(high) }}
  out of {{ "%g"|format(scale) }}</b>.</p>
<svg class="drawing" width="100%" height="96" aria-hidden="true">
  {% for name, start, end in bands %}
  <rect x="{{ (start / scale)|across }}" width="{{ ((end - start) / scale)|across }}" y="66"
    height="8" fill="{{ case.looks[name].colour }}"/>
  <text x="{{ (start / scale)|across }}" y="92"
    text-anchor="{{ 'middle' if start else 'start' }}">{{ "%g"|format(start) }}</text>
  {% endfor %}
  <text x="100%" y="92" text-anchor="end">{{ "%g"|format(scale) }}</text>
  <line class="whisker" x1="{{ (case.said.grade_low / scale)|across }}"
    x2="{{ (case.said.grade_high / scale)|across }}" y1="44" y2="44"/>
  <rect class="span" x="{{ (low / scale)|across }}" width="{{ ((high - low) / scale)|across }}"
    y="32" height="24" rx="6"/>
  {% set at = case.grade / scale %}
  <line class="marker" x1="{{ at|across }}" x2="{{ at|across }}" y1="25" y2="63"/>
  <text class="strong" x="{{ at|across }}" y="18"
    text-anchor="{{ 'start' if at < 0.05 else 'end' if at > 0.95 else 'middle' }}">
    {{ case.classed(case.grade) }}</text>
</svg>
<p class="key">
  {% for name, _, _ in bands|reverse %}{{ parts.badge(name, case.looks[name]) }} {% endfor %}
</p>
<p>The box shows that average miss, and some misses are larger. The line shows where about 9 in 10
  learners in {{ case.your }} position end:
  from {{ case.classed(case.said.grade_low) }} to {{ case.classed(case.said.grade_high) }}.</p>
{{ parts.tested_on(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    error, grading = case.quality["grade_error"], case.grading
    ends = (grading.scale, *grading.bounds, 0)
    grade, miss = round_within_class(case.grade, grading), round(error, case.decimals)
    return {
        "error": error,
        "low": max(grade - miss, 0),
        "high": min(grade + miss, max(grading.scale, grade)),
        "bands": list(zip(grading.classes, ends[1:], ends, strict=False)),
    }


EXPLANATION = Explanation("range", "E", "Give or take", "accuracy", has_quality, _values, TEMPLATE)
