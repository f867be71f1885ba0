"""When each alert fired, and when it was resolved."""

from collections.abc import Iterable
from dataclasses import dataclass

from service.presentation import charts, palette, wording
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.alerts.wording import Words, words
from trustcast.results import Alert


@dataclass
class Episode:
    alert: Alert
    resolved: int | None = None

    @property
    def text(self) -> Words:
        return words(self.alert, "en")

    @property
    def name(self) -> str:
        if self.alert.kind == "leavers":
            return "Withdrawals"
        kind = "Trust drop" if self.alert.kind == "trust_drop" else "Data gap"
        return f"{kind}: {wording.class_name(self.alert.scope)}"


def values(subject: Subject) -> Values | None:
    if subject.alerts is None:
        return None
    found = episodes(subject.alerts)
    # The alerts of one fault share their cause, which is stated once.
    faults: dict[tuple[int, str, str], list[Episode]] = {}
    for episode in found:
        faults.setdefault((episode.alert.week, episode.text.cause, episode.text.check), []).append(
            episode
        )
    return {
        "episodes": found,
        "faults": faults,
        "chart": _timeline(subject, found) if found else None,
    }


def episodes(changes: Iterable[Alert]) -> list[Episode]:
    found: list[Episode] = []
    latest: dict[tuple[str, str], Episode] = {}
    for alert in changes:
        if alert.state == "firing":
            found.append(Episode(alert))
            latest[alert.kind, alert.scope] = found[-1]
        elif episode := latest.pop((alert.kind, alert.scope), None):
            episode.resolved = alert.week
    return found


def _timeline(subject: Subject, found: list[Episode]) -> charts.Figure:
    looks = {("trust_drop", each.scope): each.look for each in subject.classes}
    end = max(int(subject.predictions.weeks[-1]), *(s.resolved or s.alert.week for s in found)) + 1
    traces = [
        charts.bars(
            [(episode.resolved or end) - episode.alert.week], [episode.name], episode.name,
            looks.get((episode.alert.kind, episode.alert.scope), palette.GREY),
            orientation="h", base=episode.alert.week - 0.5, width=0.55, hoverinfo="skip",
        )
        for episode in found
    ]  # fmt: skip
    return charts.figure(
        traces,
        xaxis={"range": [0.5, end - 0.5], "showgrid": True},
        yaxis={"type": "category", "autorange": "reversed"},
        barmode="overlay",
        showlegend=False,
        height=70 + 36 * len({episode.name for episode in found}),
    )
