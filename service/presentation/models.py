"""A school's own models beside ours, as the course's page and its report show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from service.presentation import charts, palette, wording
from trustcast.alerts.wording import Words, words
from trustcast.model_names import MODEL_NAMES
from trustcast.outside.ranking import ranking
from trustcast.results import Alert
from trustcast.results.models import ModelRun
from trustcast.suppression import shown_coverage


@dataclass(frozen=True)
class Row:
    """One model in one week. Its figures are in words."""

    model: str
    role: str
    coverage: str
    right: str
    target: str  # the class that matters most to find
    found: str


@dataclass(frozen=True)
class Comparison:
    runs: Mapping[int, Mapping[str, ModelRun]]  # by week, oldest first
    trust: pd.DataFrame  # the live and realised rows, with small numbers withheld

    @cached_property
    def realised(self) -> bool:
        return bool((self.trust["view"] == "realised").any())

    @property
    def lead(self) -> str:
        if not self.realised:
            return (
                "These figures are Trustcast’s estimate, from its own view of each learner. "
                "A model that knows more looks worse than it is, so none is ranked until the "
                "year has closed."
            )
        if not (ranked := ranking(self.runs, self.trust)):
            return (
                "This is how each model turned out. No two predicted the same thing for nearly "
                "all learners, so they are not ranked."
            )
        each = [f"“{row.model}” {wording.percent(row.accuracy)}" for row in ranked]
        return (
            f"Over the {wording.counted(ranked[0].weeks, 'week')} in which they can be compared, "
            f"the share of predictions that proved right was, best first: {wording.listing(each)}."
        )

    def rows(self, week: int) -> list[Row]:
        """The served model first, then by name: the order says nothing of which is better."""
        runs = sorted(
            self.runs.get(week, {}).items(), key=lambda each: (not each[1].served, each[0])
        )
        return [self._row(model, run, week) for model, run in runs]

    @property
    def changes(self) -> list[tuple[Alert, Words]]:
        """Those of the watched models' alerts. A served model's are the course's own."""
        runs = (run for models in self.runs.values() for run in models.values() if not run.served)
        return [(alert, words(alert, "en")) for run in runs for alert in run.alerts]

    @property
    def firing(self) -> list[tuple[Alert, Words]]:
        runs = () if self.realised else self.runs[max(self.runs)].values()
        return [(each, words(each, "en")) for run in runs if not run.served for each in run.firing]

    @property
    def chart(self) -> charts.Figure | None:
        """The share of right predictions by week, for the models that predict the classes."""
        rows = self._best[self._best.scope == "overall"].dropna(subset="accuracy")
        by_class = [
            self.runs[w][m].truth == "classes" for w, m in zip(rows.week, rows.model, strict=True)
        ]
        models = sorted(set(rows.model[by_class]), key=lambda name: (name not in MODEL_NAMES, name))
        traces = []
        for model, look in zip(models, palette.of_models(), strict=False):
            own = rows[by_class].query("model == @model").set_index("week").accuracy
            traces.append(charts.line(list(self.runs), own.reindex(list(self.runs)), model, look))
        return charts.figure(traces, yaxis=charts.SHARES, height=280) if traces else None

    @cached_property
    def _best(self) -> pd.DataFrame:
        return self.trust[self.trust["view"] == ("realised" if self.realised else "live")]

    def _row(self, model: str, run: ModelRun, week: int) -> Row:
        rows = self._best[(self._best.model == model) & (self._best.week == week)]
        accuracy = rows.set_index("scope").accuracy
        target = run.classes[-1 if run.truth == "classes" else 0]

        def share(value: float | None) -> str:
            return (
                wording.percent(value)
                if pd.notna(value)
                else "Withheld"
                if run.learners
                else wording.DASH
            )

        owner = "Trustcast’s" if model in MODEL_NAMES else "The school’s"
        return Row(
            model=model,
            role=f"{owner}, {'shown to people' if run.served else 'only watched'}",
            coverage=share(shown_coverage(run)),
            right=share(accuracy.get("overall")),
            target=wording.class_name(target) if run.truth == "classes" else "not passing",
            found=share(accuracy.get(target)),
        )
