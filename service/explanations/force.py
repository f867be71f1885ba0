"""A: the contributions as forces that push on the grade from both sides."""

from typing import Any

from service.explanations.case import Case, has_reasons
from service.explanations.explanation import Explanation
from service.explanations.reasons import reasons

TEMPLATE = """
<p class="says">Some things push {{ case.your }} predicted grade up, and others push it down.
  It settles where they meet, at <b>{{ case.out_of(case.grade) }}</b>.</p>
<svg class="drawing" width="100%" height="112" aria-hidden="true">
  <line class="guide" x1="{{ base|across }}" x2="{{ base|across }}" y1="34" y2="90"/>
  <svg y="38" height="38" width="100%" viewBox="0 0 100 38" preserveAspectRatio="none">
    {% for arrow in arrows %}
    <polygon class="{{ arrow.kind }}" points="{{ arrow.corners }}"/>
    {% endfor %}
  </svg>
  {% for arrow in arrows if arrow.roomy %}
  <text class="inside" x="{{ arrow.middle|across }}" y="62">{{ arrow.number }}</text>
  {% endfor %}
  <line class="marker" x1="{{ grade|across }}" x2="{{ grade|across }}" y1="26" y2="82"/>
  {% macro side(at) %}{{ "start" if at < 0.25 else "end" if at > 0.75 else "middle" }}{% endmacro %}
  <text class="strong" x="{{ grade|across }}" y="18" text-anchor="{{ side(grade) }}">Predicted
    {{ case.classed(case.grade) }}</text>
  <text x="{{ base|across }}" y="106" text-anchor="{{ side(base) }}">Typical learner
    {{ case.points(why.base) }}</text>
</svg>
<p class="unseen">A typical learner is predicted {{ case.points(why.base) }}.</p>
<div class="sides">
  {% for kind, heading in [("up", "Pushes up →"), ("down", "← Pushes down")] %}
  <div><b class="{{ kind }}">{{ heading }}</b><ul>
    {% for arrow in arrows if arrow.kind == kind %}
    <li><i class="{{ kind }}" aria-hidden="true">{{ arrow.number }}</i>
      <span>{{ words.sentence(arrow.reason.label) }}<small>{{ arrow.reason.value }}</small></span>
      {{ parts.signed(case, arrow.reason.points) }}</li>
    {% else %}<li class="level">Nothing this week</li>{% endfor %}
  </ul></div>
  {% endfor %}
</div>
{{ parts.pattern_only(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    why = reasons(case)
    up, down = (abs(sum(part.points for part in side)) for side in (why.raising, why.lowering))
    per_point = 0.96 / (up + down) if up + down else 0
    grade = 0.02 + up * per_point if up + down else 0.5
    arrows: list[dict[str, Any]] = []
    for kind, side in (("up", why.raising), ("down", why.lowering)):
        head = grade
        for reason in side:
            tail = head - reason.points * per_point
            shape = {"corners": _arrow(tail, head), "middle": (tail + head) / 2}
            label = {"number": len(arrows) + 1, "roomy": abs(head - tail) > 0.055}
            arrows.append({"reason": reason, "kind": kind} | shape | label)
            head = tail
    return {"why": why, "arrows": arrows, "grade": grade, "base": grade - (up - down) * per_point}


def _arrow(tail: float, head: float) -> str:
    """A chevron's corners, in a box 100 wide and 38 high."""
    tip = 0.015 if head > tail else -0.015
    corners = [
        (tail - tip, 0),
        (head - tip, 0),
        (head, 19),
        (head - tip, 38),
        (tail - tip, 38),
        (tail, 19),
    ]
    return " ".join(f"{100 * x:.2f},{y}" for x, y in corners)


EXPLANATION = Explanation(
    "force", "A", "Push and pull", "prediction", has_reasons, _values, TEMPLATE
)
