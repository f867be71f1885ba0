"""H: past years' results, this year's predictions, and the learner beside a typical classmate."""

from typing import Any

from service.explanations.case import Case, has_peers
from service.explanations.explanation import Explanation
from service.presentation import palette
from trustcast.features import LABELS, in_words
from trustcast.limits import MIN_CELL_SIZE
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
  <thead><tr><th scope="col">What the model sees</th>
    <th scope="col">{{ "You" if case.own else "This learner" }}</th>
    <th scope="col">A typical learner</th></tr></thead>
  <tbody>
  {% for label, theirs, typical in compared %}
  <tr><th scope="row">{{ words.sentence(label) }}</th><td>{{ theirs or "none yet" }}</td>
    <td>{{ typical }}</td></tr>
  {% endfor %}
  </tbody>
</table>
{% endif %}
<p class="aside">Learners who left the course are not counted. “Typical” is the middle of this
  year’s learners. Everyone has their own pace, and this is not a ranking.</p>
"""


def _values(case: Case) -> dict[str, Any]:
    predicted = case.cohort.predicted.value_counts()
    now = {name: int(predicted.get(name, 0)) for name in case.grading.classes}
    past = [_year(f"Results in {year}", counts) for year, counts in case.past]
    known = {t: case.cohort[f"value_{t}"].dropna() for t in case.topics}
    scale = case.grading.scale
    compared = [
        (LABELS[t], in_words(t, case.said[f"value_{t}"], scale), in_words(t, each.median(), scale))
        for t, each in known.items()
        if len(each) >= MIN_CELL_SIZE
    ]
    return {"years": [_year("Predicted this year", now), *past], "compared": compared}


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
