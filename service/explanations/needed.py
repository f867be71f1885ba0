"""I: the mark needed on the remaining work to reach the next class. It is arithmetic, no model."""

from typing import Any

from service.explanations.case import Case
from service.explanations.explanation import Explanation
from trustcast.facts.standings import WorkState

_INCLUDED: dict[WorkState, str] = {
    "waiting": "work that waits for its mark",
    "missing": "work that is overdue",
    "no_mark": "work that is past its date with no mark",
    "before_start": "work that was due before the start date",
}
TEMPLATE = """
{% set scale, open = case.grading.scale, facts.open_share %}
{% macro called(name) %}“{{ words.class_name(name) }}”{% endmacro %}
<p class="says">
{% if open < 1e-9 %}
  {% if facts.final_grade is not none %}
  All the work has been marked, and it comes to <b>{{ case.out_of(facts.final_grade) }}</b>.
  {% elif facts.average is none %}No work that counts has been announced yet.
  {% else %}
  All the work announced so far has been marked, and it comes to
  <b>{{ case.out_of(facts.earned) }}</b>. More may be announced.
  {% endif %}
{% elif aim %}
  An average of <b>{{ case.points(marks[aim]) }} out of {{ "%g"|format(scale) }}</b>
  on the remaining work would
  {% if not better %}be enough for{% elif case.own %}take you up to{% else %}reach{% endif +%}
  {{ called(aim) }}.
{% elif secured %}
  The marks so far are already enough for {{ called(secured) }}, whatever comes next.
{% else %}
  Every point still raises {{ case.your }} final grade, though the remaining work is too small to
  change the class.
  {% if case.own %}Your teacher can help you look at your options.{% endif %}
{% endif %}
</p>
{% if open >= 1e-9 %}
<ul class="bars">
  {% for name, mark in marks.items() %}
  <li><span>{{ parts.badge(name, case.looks[name]) }}
    <small>final grade {{ bounds[name] }}</small></span>
    {% if mark is none %}<small>More than the remaining work can give</small>
    {% elif not mark %}<small>Already reached</small>
    {% else %}
    {% call parts.bar(0, 1, "rest") %}
    <rect class="plain" width="{{ (mark / scale)|across }}" y="1" height="14" rx="3"/>
    {% endcall %}
    <b>{{ case.points(mark) }}</b>{% endif %}</li>
  {% endfor %}
</ul>
<p class="aside">Each bar is the average needed, out of {{ "%g"|format(scale) }}.
  So far {{ case.points(facts.earned) }} points are earned, and {{ words.percent(open) }} of the
  final grade is still open.
  {% if included %}That includes {{ words.listing(included) }}.{% endif %}
  {% if case.own and facts.count("missing", "before_start") %}
  Ask whether you can still hand in what is past its date.
  {% endif %}</p>
{% endif %}
"""


def _values(case: Case) -> dict[str, Any]:
    grading, facts = case.grading, case.facts
    assert facts
    marks = {
        name: facts.mark_needed(n, case.decimals) for n, name in enumerate(grading.classes[:-1])
    }
    here = grading.classes.index(case.predicted)
    aims = [name for name in grading.classes[max(here - 1, 0) :] if marks.get(name)]
    edges = zip(marks, grading.bounds, grading.inclusive, strict=True)
    return {
        "facts": facts,
        "included": [words for state, words in _INCLUDED.items() if facts.count(state)]
        + ["work that is not yet announced"] * bool(facts.unannounced),
        "marks": marks,
        "bounds": {name: f"{at:g} or more" if on else f"above {at:g}" for name, at, on in edges},
        "aim": aims[0] if aims else None,
        "better": bool(aims) and grading.classes.index(aims[0]) < here,
        "secured": next((name for name, mark in marks.items() if mark == 0), None),
    }


def _possible(case: Case) -> bool:
    return case.facts is not None


EXPLANATION = Explanation(
    "needed", "I", "What it would take", "prediction", _possible, _values, TEMPLATE
)
