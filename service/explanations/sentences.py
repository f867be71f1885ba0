"""C: the contributions in sentences, with what helps first."""

from typing import Any

from service.explanations.case import Case, has_reasons
from service.explanations.explanation import Explanation
from service.explanations.reasons import reasons

TEMPLATE = """
{% macro named(reason) %}<b>{{ reason.label }}</b>{{ reason.value and " (" ~ reason.value ~ ")" }}
{%- endmacro %}
<p class="says">{{ words.sentence(case.your) }} predicted grade is
  <b>{{ case.out_of(case.grade) }}</b>. For a typical learner on this course it is
  {{ case.points(why.base) }}.</p>
{% if helps %}
<p class="prose up">What helps{{ " most" if helps == why.raising[0] }} is {{ named(helps) }}, which
  adds {{ case.points(helps.points) }} points.</p>
{% endif %}
{% if hinders %}
<p class="prose down">There is{{ " most" if hinders == why.lowering[0] }} room to gain in
  {{ named(hinders) }}, which for now takes off {{ case.points(-hinders.points) }} points.</p>
{% endif %}
{% if others %}
<p class="prose">The model{{ " also" if helps or hinders }} counts
  {% for reason in others %}
  {{ case.points(reason.points, "+") }} for {{ named(reason) }}{{ "." if loop.last else ";" }}
  {% endfor %}</p>
{% endif %}
{% if idle %}
<p class="prose">This week, next to no difference comes from {{ words.listing(idle, "or") }}.</p>
{% endif %}
{{ parts.pattern_only(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    why = reasons(case)
    helps = next((part for part in why.raising if part.fact.can_help), None)
    hinders = next((part for part in why.lowering if part.fact.can_improve), None)
    return {
        "why": why,
        "helps": helps,
        "hinders": hinders,
        "others": [part for part in why.parts if part.points and part not in (helps, hinders)],
        "idle": [part.label for part in why.parts if not part.points],
    }


EXPLANATION = Explanation(
    "sentences", "C", "In words", "prediction", has_reasons, _values, TEMPLATE
)
