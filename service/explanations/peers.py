"""H: past years' results, this year's predictions, and the learner beside a typical classmate."""

from typing import Any

from service.explanations.case import Case, has_peers
from service.explanations.explanation import Explanation
from service.presentation import palette
from service.presentation.facts import recent_span
from trustcast.facts.predictions import compared
from trustcast.suppression import headcounts

TEMPLATE = """
<p class="says">Here is how the course is going for everyone this
  year{{ ", beside how earlier years ended" if case.past }}.</p>
{% for title, size, shares, whole in years %}
<div class="year"><p><b>{{ title }}</b>
  {% if shares %} <small>{{ words.counted(size, "learner") }}</small>{% endif %}</p>
  {% if shares %}
  <svg width="100%" height="14" aria-hidden="true"><rect class="rest" width="100%" height="14"/>
    {% for name, look, start, share in shares %}
    <rect class="piece" x="{{ start|across }}" width="{{ share|across }}" height="14"
      fill="{{ look.colour }}"/>
    {% endfor %}
  </svg>
  {% endif %}
  <p class="key">
    {% for name, look, _, share in shares %}
    <span>{{ parts.badge(name, look) }} <b>{{ words.percent(share) }}</b></span>
    {% endfor %}
    {% if not whole %}<span>{{ "The rest is" if shares else "These figures are" }} withheld, as some
      cover fewer than {{ fewest }} learners.</span>{% endif %}
  </p>
</div>
{% endfor %}
{% if compared %}
<table class="compared">
  <thead><tr><th scope="col">From the records</th>
    <th scope="col">{{ "You" if case.own else "This learner" }}, today</th>
    <th scope="col">A typical learner, on {{ words.day(case.medians.on) }}</th></tr></thead>
  <tbody>
  {% for label, theirs, typical in compared %}
  <tr><th scope="row">{{ words.sentence(label) }}</th><td>{{ theirs }}</td>
    <td>{{ typical }}</td></tr>
  {% endfor %}
  </tbody>
</table>
{% endif %}
<p class="aside">Learners who left the course are not counted. “Typical” is the middle of this
  year’s learners. Everyone has their own pace, and this is not a ranking.</p>
"""


def _values(case: Case) -> dict[str, Any]:
    now = {name: case.summary.predicted.get(name, 0) for name in case.grading.classes}
    past = [_year(f"Results in {year}", counts) for year, counts in case.past]
    return {
        "years": [_year(f"Predicted in week {case.week}", now), *past],
        "compared": _compared(case),
    }


def _compared(case: Case) -> list[tuple[str, str, str]]:
    if not (case.facts and (median := case.medians)):
        return []
    average, handed_in, days = compared(case.facts)
    rows = []
    if median.average is not None:
        own = "no marks yet" if average is None else case.out_of(average)
        rows.append(("average mark", own, case.out_of(median.average)))
    if median.handed_in is not None:
        rows.append(("pieces of work handed in", str(handed_in), f"{median.handed_in:g}"))
    if median.recent_days is not None:
        own = "not known" if days is None else str(days)
        rows.append((f"days active, of {recent_span(case.facts)}", own, f"{median.recent_days:g}"))
    return rows


def _year(title: str, counts: dict[str, int]) -> tuple[str, int, list[Any], bool]:
    size, looks, shares, start = sum(counts.values()), palette.looks(list(counts)), [], 0.0
    for name, count in headcounts(counts, list(counts)).items():
        if count is not None:
            shares.append((name, looks[name], start, count / size))
            start += count / size
    return title, size, shares, len(shares) == len(counts)


EXPLANATION = Explanation(
    "peers", "H", "Other learners", "prediction", has_peers, _values, TEMPLATE
)
