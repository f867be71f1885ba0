"""An alert in plain words. Each language is one file of sentences."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from trustcast.results import Alert


class Words(NamedTuple):
    title: str
    what: str
    cause: str = ""
    check: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.what, self.cause, self.check)))


def words(alert: Alert, language: str) -> Words:
    """Worded from the alert's facts, so that a stored alert can be told in any language."""
    book = sentences(language)
    facts: dict[str, Any] = dict(alert.facts)
    if "reason" not in facts:
        return Words(alert.scope, alert.message)
    reason = book["reasons"][facts["reason"]]
    advice = book["reasons"][facts.get("cause", facts["reason"])]
    blanks = facts | _figures(facts, book)
    blanks["scope"] = book["names"].get(alert.scope, alert.scope.replace("_", " "))
    blanks["assessments"] = ", ".join(facts.get("assessments", ()))
    parts = (reason["title"], reason["what"], advice.get("cause", ""), advice.get("check", ""))
    return Words(*(part.format_map(blanks) for part in parts))


def worded(alert: Alert) -> Alert:
    """The alert with its message, in English."""
    return replace(alert, message=str(words(alert, "en")))


@cache
def sentences(language: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{language}.toml").read_text("utf-8"))


def _figures(facts: dict[str, Any], book: dict[str, Any]) -> dict[str, str]:
    scale = facts.get("scale", 1)
    spelt = {"scale": f"{scale:g}"}
    for name in ("observed", "expected", "bound"):
        value = facts.get(name)
        spelt[name] = "–" if value is None else f"{value:.2f}"
        if value is not None:
            spelt[f"{name}_count"] = f"{value:.0f}"
            spelt[f"{name}_percent"] = f"{100 * value:.0f}"
            spelt[f"{name}_mark"] = f"{scale * value:.{1 if scale >= 10 else 2}f}"
    return {name: text.replace(".", book["decimal"]) for name, text in spelt.items()}
