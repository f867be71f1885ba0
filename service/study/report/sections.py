"""Findings, arranged as the report's template reads them."""

from typing import Any, NamedTuple

import pandas as pd

from service import explanations
from service.study.report.responses import StudyResponses
from trustcast.study.analysis import EVERYONE, Findings
from trustcast.study.cleaning import REASONS
from trustcast.study.questionnaires import USABILITY, Wording
from trustcast.study.statistics import ALPHA

_DRAWN_GROUPS = 12  # with more groups than this, each gets its tables but no charts


class Measure(NamedTuple):
    """An item or a score, within one group."""

    label: str
    text: str
    reversed: bool
    means: list[Any]  # rows of `Findings.means`, in the explanations' order
    tests: dict[str, Any]  # rows of `Findings.differences`, by the test's name

    @property
    def differs(self) -> bool:
        return any(test.p_holm < ALPHA for test in self.tests.values())


class Group(NamedTuple):
    name: str
    measures: dict[str, Measure]
    correlations: list[list[float]]
    drawn: bool

    @property
    def differing(self) -> list[str]:
        return [key for key, measure in self.measures.items() if measure.differs]


def sections(collected: StudyResponses) -> dict[str, Any]:
    findings, wording, rows = collected.findings, collected.studies[0].wording, collected.rows
    titles = {key: each.title for key, each in explanations.ALL.items()}
    titles |= {key: key for key in findings.means.explanation.unique() if key not in titles}
    groups = _groups(findings, wording, list(titles))
    kept = rows[(rows.left_out == "") & (rows.screen != USABILITY)]
    computed = findings.computed.sort_values("computed")
    return {
        "collected": collected,
        "wording": wording,
        "titles": titles,
        "letters": {key: each.letter for key, each in explanations.ALL.items()},
        "everyone": groups.pop(EVERYONE, None),
        "groups": list(groups.values()),
        "learners": kept.participant.nunique(),
        "ratings": len(kept),
        "left_out": {reason: int((rows.left_out == reason).sum()) for reason in REASONS},
        "normality": findings.means[findings.means.group == EVERYONE].p_holm.dropna().tolist(),
        "usability": {row.group: row for row in findings.usability.itertuples()},
        "computed": {by: list(each.itertuples()) for by, each in computed.groupby("by")},
        "agreement": findings.agreement,
        "alpha": ALPHA,
    }


def _groups(findings: Findings, wording: Wording, order: list[str]) -> dict[str, Group]:
    means = _by_measure(findings.means.sort_values("explanation", key=lambda k: k.map(order.index)))
    tests = _by_measure(findings.differences)
    names = findings.means.group.unique()
    columns = wording.columns(*wording.ratings)
    return {
        group: Group(
            group,
            {
                key: Measure(
                    *description,
                    means.get((group, key), []),
                    {t.test: t for t in tests.get((group, key), [])},
                )
                for key, description in _measures(wording).items()
            },
            findings.correlations.loc[findings.correlations.group == group, columns]
            .to_numpy()
            .tolist(),
            group == EVERYONE or len(names) - 1 <= _DRAWN_GROUPS,
        )
        for group in names
    }


def _by_measure(frame: pd.DataFrame) -> dict[tuple[Any, Any], list[Any]]:
    rows: dict[tuple[Any, Any], list[Any]] = {}
    for row in frame.itertuples():
        rows.setdefault((row.group, row.measure), []).append(row)
    return rows


def _measures(wording: Wording) -> dict[str, tuple[str, str, bool]]:
    found = {}
    for name, part in wording.ratings.items():
        found[name] = (f"{name.capitalize()} score", "", False)
        for number, (column, item) in enumerate(
            zip(wording.columns(name), part.items, strict=True), 1
        ):
            found[column] = (
                f"{name[0].upper()}{number} {item.topic}".strip(),
                item.text,
                item.reversed,
            )
    return found
