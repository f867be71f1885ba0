"""B: a bar for each contribution, between the typical learner's grade and this one."""

from typing import Any

from service.explanations.case import Case, has_reasons
from service.explanations.explanation import Explanation
from service.explanations.reasons import reasons

TEMPLATE = """
<p class="says">A typical learner on this course is predicted {{ case.points(why.base) }}
  out of {{ "%g"|format(case.grading.scale) }}.
  Each bar shows how far one thing moves {{ case.your }} prediction from there.</p>
<ul class="bars">
  <li class="total"><span>A typical learner</span><b>{{ case.points(why.base) }}</b></li>
  {% for reason in why.parts %}
  <li><span>{{ words.sentence(reason.label) }}<small>{{ reason.value }}</small></span>
    {% set end = zero + reason.points * per_point %}
    {% call parts.bar(zero, end, "up" if end > zero else "down") %}
    <line class="axis" x1="{{ zero|across }}" x2="{{ zero|across }}" y1="-4" y2="20"/>
    {% endcall %}
    <b>{{ parts.signed(case, reason.points) }}</b></li>
  {% endfor %}
  <li class="total"><span>{{ words.sentence(case.your) }} predicted grade</span>
    <b>{{ case.classed(case.grade) }}</b></li>
</ul>
{{ parts.pattern_only(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    why = reasons(case)
    least = case.grading.scale / 40  # each side's least width, so that tiny bars stay short
    left, right = (max(least, *(sign * part.points for part in why.parts)) for sign in (-1, 1))
    return {"why": why, "zero": left / (left + right), "per_point": 1 / (left + right)}


EXPLANATION = Explanation("bars", "B", "Bars", "prediction", has_reasons, _values, TEMPLATE)
