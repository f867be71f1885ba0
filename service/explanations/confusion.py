"""F: the confusion matrix, read as a learner would: given this prediction, how did others end?"""

from typing import Any

import numpy as np

from service.explanations.case import Case, has_quality
from service.explanations.explanation import Explanation
from trustcast.suppression import publishable

TEMPLATE = """
{% set classes = case.grading.classes %}
{% if own is none %}
<p class="says">Too few past learners were given this prediction, or another that it would give
  away, to say how they ended.</p>
{% else %}
{% set place = classes.index(case.predicted) %}
<p class="says">Of all past learners predicted in the same class,
  <b>{{ words.in_ten(own[place]) }}</b>
  ended in that class.
  {% set better = own[:place]|sum %}
  {% if better %}{{ words.sentence(words.in_ten(better)) }} did better.{% endif %}</p>
{% endif %}
<div{% if classes|length > 3 %} class="many"{% endif %}>
<table class="matrix" aria-label="Predictions and how they ended">
  <thead>
    <tr><td></td><th scope="colgroup" colspan="{{ classes|length }}">How they ended</th></tr>
    <tr><th scope="col">Predicted</th>
      {% for name in classes %}
      <th scope="col">{{ parts.badge(name, case.looks[name]) }}</th>
      {% endfor %}
    </tr>
  </thead>
  <tbody>
  {% for name, (size, shares) in rows.items() %}
  <tr{% if name == case.predicted %} class="own"{% endif %}>
    <th scope="row"><span class="narrow">Predicted</span> {{ parts.badge(name, case.looks[name]) }}
      {% if shares %}<small>{{ words.counted(size, "learner") }}</small>{% endif %}
      {% if name == case.predicted %}<em>{{ words.sentence(case.your) }} prediction</em>{% endif %}
    </th>
    {% for share in shares or [] %}
    <td class="shade-{{ (share * 4)|round|int }}"
      data-shape="{{ case.looks[classes[loop.index0]].glyph }}">{{ words.percent(share) }}
      {% if loop.index0 == classes.index(name) %}<small>right</small>{% endif %}</td>
    {% else %}
    <td colspan="{{ classes|length }}"><small>Withheld</small></td>
    {% endfor %}
  </tr>
  {% endfor %}
  </tbody>
</table></div>
{% if withheld %}
<p class="aside">A row is withheld if it has fewer than {{ fewest }} learners, or would give away
  one that has.</p>
{% endif %}
{{ parts.tested_on(case) }}
"""


def _values(case: Case) -> dict[str, Any]:
    by_prediction = np.array(case.quality["confusion"]).T
    shown = publishable(by_prediction.sum(axis=1))
    rows = {
        name: (ended.sum(), (ended / ended.sum()).tolist() if enough else None)
        for name, ended, enough in zip(case.grading.classes, by_prediction, shown, strict=True)
    }
    return {"rows": rows, "own": rows[case.predicted][1], "withheld": not shown.all()}


EXPLANATION = Explanation(
    "confusion", "F", "Hits and misses", "accuracy", has_quality, _values, TEMPLATE
)
