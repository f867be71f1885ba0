"""What every explanation is: a few values worked out from a case, and a template that shows them.

Charts are SVG with widths in percent and their labels in HTML, so text keeps its size on a phone,
and nothing needs a script or a style attribute.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from service.explanations.case import Case
from service.presentation.templating import templates_in
from trustcast.study.order import Block

templates = templates_in(Path(__file__).parent)
templates.filters["across"] = lambda share: f"{100 * share:.2f}%"


@dataclass(frozen=True)
class Explanation:
    key: str  # in addresses and exports
    letter: str  # A to H are the published study's
    title: str
    block: Block
    possible: Callable[[Case], bool]
    values: Callable[[Case], dict[str, Any]]
    template: str  # Jinja, which also sees `case`, `words`, and the macros of parts.html as `parts`

    @cached_property
    def _compiled(self) -> jinja2.Template:
        return templates.from_string(
            self.template, {"parts": templates.get_template("parts.html").module}
        )

    def render(self, case: Case) -> Markup:
        inside = Markup(self._compiled.render(self.values(case), case=case))
        figure = '<figure class="explanation" data-explanation="{}" aria-label="{}">{}</figure>'
        return Markup(figure).format(self.key, self.title, inside)
