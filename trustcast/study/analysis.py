"""What a study found, from the answers that count. Figures on too few people are withheld."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.study import statistics
from trustcast.study.questionnaires import USABILITY, Wording
from trustcast.study.statistics import Test
from trustcast.suppression import shown

EVERYONE = ""  # in a `group` column: all who took part


@dataclass(frozen=True)
class Findings:
    """A `measure` is an item, or a questionnaire's score. Tests have `p` and `p_holm`."""

    means: pd.DataFrame  # by group, measure and explanation, each with its Shapiro–Wilk test
    differences: pd.DataFrame  # between explanations, by group and measure
    correlations: pd.DataFrame  # between items, by group
    usability: pd.DataFrame  # by group
    computed: pd.DataFrame  # measured beside computed trust: in all, by class and by band
    agreement: Test | None  # the rank correlation of the two, over learners


def analyse(rows: pd.DataFrame, wording: Wording) -> Findings:
    """`rows` is a `responses.table`."""
    kept = rows[rows.left_out == ""]
    rated = kept[kept.screen != USABILITY]
    means, differences, correlations = [], [], []
    for group, theirs in _groups(rated):
        for measure, samples in _samples(theirs, wording):
            place = {"group": group, "measure": measure}
            means += [place | {"explanation": key} | _summary(s) for key, s in samples.items()]
            tests = {"kruskal_wallis": statistics.kruskal_wallis(list(samples.values()))}
            if measure in wording.ratings:
                tests["skillings_mack"] = _within_learners(theirs, measure, list(samples))
            differences += [
                place | {"test": name} | t._asdict() for name, t in tests.items() if t.n
            ]
        correlations.append(_correlations(theirs, wording).assign(group=group))

    people = _people(rated, wording)
    enough = len(people) >= MIN_CELL_SIZE
    return Findings(
        _with_intervals(_corrected(means, "explanation n mean sd shapiro_w p", wording)),
        _corrected(differences, "test " + " ".join(Test._fields), wording),
        pd.concat([pd.DataFrame(columns=["group", "item"]), *correlations], ignore_index=True),
        _usability(kept[kept.screen == USABILITY]),
        _beside_computed(people),
        statistics.spearman(people.measured.to_numpy(), people.computed.to_numpy())
        if enough
        else None,
    )


def _groups(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Everyone, then each named group where there is more than one."""
    if rows.participant.nunique() >= MIN_CELL_SIZE:
        yield EVERYONE, rows
    sizes = rows.groupby("group").participant.nunique().to_dict()
    named = set(shown(sizes)) - {EVERYONE} if len(sizes) > 1 else set()
    yield from ((str(group), theirs) for group, theirs in rows.groupby("group") if group in named)


def _samples(rows: pd.DataFrame, wording: Wording) -> Iterator[tuple[str, dict[str, Floats]]]:
    """For each measure, the answers about each explanation that has enough of them."""
    places = rows.groupby("screen").indices
    for name in wording.ratings:
        for measure in (name, *wording.columns(name)):
            given, answered = rows[measure].to_numpy(), rows[measure].notna().to_numpy()
            samples = {str(key): given[at][answered[at]] for key, at in places.items()}
            yield (
                measure,
                {key: each for key, each in samples.items() if len(each) >= MIN_CELL_SIZE},
            )


def _summary(sample: Floats) -> dict[str, Any]:
    normal = statistics.shapiro_wilk(sample)
    spread = {"n": len(sample), "mean": sample.mean(), "sd": sample.std(ddof=1)}
    return spread | {"shapiro_w": normal.statistic, "p": normal.p}


def _within_learners(rows: pd.DataFrame, measure: str, explanations: list[str]) -> Test:
    scores = rows.pivot(index="participant", columns="screen", values=measure)[explanations]
    enough = (scores.count(axis=1) > 1).sum() >= MIN_CELL_SIZE
    return statistics.skillings_mack(scores.to_numpy().round(9)) if enough else Test(0)


def _corrected(tests: list[dict[str, Any]], columns: str, wording: Wording) -> pd.DataFrame:
    """There are three families: everyone's scores, everyone's items, and all within groups. So
    having many items or groups takes no power from the study's main question."""
    frame = pd.DataFrame(tests, columns=["group", "measure", *columns.split()])
    everyone = frame.group == EVERYONE
    families = frame.p.astype(float).groupby(
        [everyone, everyone & frame.measure.isin(wording.ratings)]
    )
    return frame.assign(p_holm=families.transform(lambda p: statistics.holm(p.to_numpy())))


def _with_intervals(frame: pd.DataFrame) -> pd.DataFrame:
    half = statistics.half_width(frame.sd.to_numpy(float), frame.n.to_numpy(float))
    return frame.assign(low=frame["mean"] - half, high=frame["mean"] + half)


def _correlations(rows: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """Spearman's, between the items as they were answered, over the ratings with no blank."""
    whole = rows[wording.columns(*wording.ratings)].dropna()
    enough = rows.participant[whole.index].nunique() >= MIN_CELL_SIZE
    return (whole if enough else whole[:0]).rank().corr().rename_axis("item").reset_index()


def _usability(rows: pd.DataFrame) -> pd.DataFrame:
    scores = [(group, theirs[USABILITY]) for group, theirs in _groups(rows)]
    found = [(group, len(each), each.mean(), each.std()) for group, each in scores]
    return _with_intervals(pd.DataFrame(found, columns=["group", "n", "mean", "sd"]))


def _people(rated: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """Each learner's mean trust over all explanations, from 0 to 1, beside their prediction's."""
    people = rated.groupby("participant").agg(
        measured=("trust", "mean"),
        computed=("computed_trust", "first"),
        predicted=("predicted", "first"),
        band=("computed_band", "first"),
    )
    return people.assign(measured=wording.trust.share(people.measured)).dropna()


def _beside_computed(people: pd.DataFrame) -> pd.DataFrame:
    found = []
    for by, labels in (
        ("all", people.band.map(lambda _: "")),
        *people[["predicted", "band"]].items(),
    ):
        for label in shown(labels.value_counts().to_dict()):
            measured, computed = people.measured[labels == label], people.computed[labels == label]
            found.append(
                (by, label, len(measured), measured.mean(), measured.std(), computed.mean())
            )
    columns = ["by", "learners", "n", "mean", "sd", "computed"]
    return _with_intervals(pd.DataFrame(found, columns=columns))
