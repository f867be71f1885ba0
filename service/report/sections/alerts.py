"""When each alert fired, and when it was resolved."""

from collections.abc import Iterable
from dataclasses import dataclass

from service.presentation import charts, palette, wording
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.alerts.wording import Words, words
from trustcast.results import Alert


@dataclass
class Spell:
    alert: Alert
    resolved: int | None = None

    @property
    def told(self) -> Words:
        return words(self.alert, "en")

    @property
    def name(self) -> str:
        kind = "Trust drop" if self.alert.kind == "trust_drop" else "Data gap"
        return f"{kind}: {wording.class_name(self.alert.scope)}"


def values(subject: Subject) -> Values | None:
    if subject.alerts is None:
        return None
    found = spells(subject.alerts)
    # The alerts of one fault share their cause, which is told once.
    faults: dict[tuple[int, str, str], list[Spell]] = {}
    for spell in found:
        faults.setdefault((spell.alert.week, spell.told.cause, spell.told.check), []).append(spell)
    return {
        "spells": found,
        "faults": faults,
        "chart": _timeline(subject, found) if found else None,
    }


def spells(changes: Iterable[Alert]) -> list[Spell]:
    found: list[Spell] = []
    latest: dict[tuple[str, str], Spell] = {}
    for alert in changes:
        if alert.state == "firing":
            found.append(Spell(alert))
            latest[alert.kind, alert.scope] = found[-1]
        elif spell := latest.pop((alert.kind, alert.scope), None):
            spell.resolved = alert.week
    return found


def _timeline(subject: Subject, found: list[Spell]) -> charts.Figure:
    looks = {("trust_drop", each.scope): each.look for each in subject.classes}
    end = max(int(subject.said.weeks[-1]), *(s.resolved or s.alert.week for s in found)) + 1
    traces = [
        charts.bars(
            [(spell.resolved or end) - spell.alert.week], [spell.name], spell.name,
            looks.get((spell.alert.kind, spell.alert.scope), palette.GREY),
            orientation="h", base=spell.alert.week - 0.5, width=0.55, hoverinfo="skip",
        )
        for spell in found
    ]  # fmt: skip
    return charts.figure(
        traces,
        xaxis={"range": [0.5, end - 0.5], "showgrid": True},
        yaxis={"type": "category", "autorange": "reversed"},
        barmode="overlay",
        showlegend=False,
        height=70 + 36 * len({spell.name for spell in found}),
    )
