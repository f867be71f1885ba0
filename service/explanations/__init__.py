"""Explanations of one prediction. Each module here with an `EXPLANATION` is one of them."""

from importlib import import_module
from pkgutil import iter_modules

from markupsafe import Markup

from service.explanations.case import Case, load
from service.explanations.explanation import Explanation, templates

__all__ = ["ALL", "DEFAULT", "Case", "Explanation", "load", "offered", "panel"]

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_FOUND: list[Explanation] = [m.EXPLANATION for m in _MODULES if hasattr(m, "EXPLANATION")]
ALL = {each.key: each for each in sorted(_FOUND, key=lambda each: each.letter)}
DEFAULT = "bars"  # the one that learners trusted most in the published study
_APART = "needed"  # it says what to do rather than why, so pages give it a card of its own


def offered(case: Case) -> list[Explanation]:
    """Those that the stored run can support."""
    return [each for each in ALL.values() if each.possible(case)]


def panel(case: Case, key: str | None = None, view: str = "") -> Markup:
    """One explanation, under links to the others. The links set `explanation`, and keep `view`."""
    choices = {each.key: each for each in offered(case) if each.key != _APART}
    chosen = choices.get(key or "") or choices.get(DEFAULT) or next(iter(choices.values()), None)
    page = templates.get_template("panel.html")
    return Markup(page.render(case=case, choices=choices.values(), chosen=chosen, view=view))
