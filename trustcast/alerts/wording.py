"""An alert in plain words. Each language is one file of sentences."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from trustcast.results import Alert

MOST_NAMED = 6  # assessments, or courses


class Words(NamedTuple):
    title: str
    what: str
    cause: str = ""
    check: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.what, self.cause, self.check)))


def words(alert: Alert, language: str) -> Words:
    """Worded from the alert's facts, so that a stored alert can be shown in any language."""
    texts = sentences(language)
    facts: dict[str, Any] = dict(alert.facts)
    if "reason" not in facts:
        return Words(alert.scope, alert.message)
    reason = texts["reasons"][facts["reason"]]
    advice = texts["reasons"][facts.get("cause", facts["reason"])]
    blanks = facts | _figures(facts, texts)
    blanks["scope"] = texts["names"].get(alert.scope, alert.scope.replace("_", " "))
    for name in ("assessments", "sent_classes", "course_classes"):
        blanks[name] = listed(facts.get(name, ()), texts)
    parts = (reason["title"], reason["what"], advice.get("cause", ""), advice.get("check", ""))
    return Words(*(part.format_map(blanks) for part in parts))


def worded(alert: Alert) -> Alert:
    """The alert with its message, in English."""
    return replace(alert, message=str(words(alert, "en")))


@cache
def sentences(language: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{language}.toml").read_text("utf-8"))


def listed(titles: Sequence[str], texts: dict[str, Any]) -> str:
    named = ", ".join(titles[:MOST_NAMED])
    rest = len(titles) - MOST_NAMED
    return f"{named} {texts['mail']['more'].format(count=rest)}" if rest > 0 else named


def _figures(facts: dict[str, Any], texts: dict[str, Any]) -> dict[str, str]:
    """Each figure in every form that a sentence may use. One that is missing is a dash."""
    scale = facts.get("scale", 1)
    spelt = {"scale": f"{scale:g}"}
    for name in ("observed", "expected", "bound"):
        value = facts.get(name, 0)
        count = round(value)
        forms = {
            name: f"{value:.2f}",
            f"{name}_count": str(count),
            f"{name}_pieces": texts["pieces"]
            .get(str(count), texts["pieces"]["many"])
            .format(count),
            f"{name}_percent": _percent(value),
            f"{name}_mark": f"{scale * value:.{1 if scale >= 10 else 2}f}",
        }
        spelt |= forms if name in facts else dict.fromkeys(forms, "–")
    return {name: text.replace(".", texts["decimal"]) for name, text in spelt.items()}


def _percent(share: float) -> str:
    """As on the pages, rounding never gives 0 or 100.

    >>> _percent(0.354), _percent(0.001), _percent(0)
    ('35', '<1', '0')
    """
    rounded = round(100 * share)
    return {0: "<1", 100: ">99"}.get(rounded, str(rounded)) if 0 < share < 1 else str(rounded)
