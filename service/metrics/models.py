"""The metrics of a school's own models, and of ours beside them."""

from collections.abc import Iterator, Mapping

from service.metrics.series import Figures, Sample
from trustcast.events.batch import YearId
from trustcast.model_names import MODEL_NAMES
from trustcast.results.models import ALERT_SCOPES, ModelRun
from trustcast.store import overview
from trustcast.suppression import shown_coverage

_ESTIMATE = "The live view is Trustcast's estimate."
TRUST = Figures(
    ("course", "year"),
    ("model", "scope", "view"),
    {
        "level": ("model_trust_level", f"How far a model can be trusted, from 0 to 1. {_ESTIMATE}"),
        "level_low": ("model_trust_level_low", "Lower end of a model's level's 90% interval."),
        "level_high": ("model_trust_level_high", "Upper end of a model's level's 90% interval."),
        "accuracy": ("model_accuracy", f"Share that a model predicts correctly. {_ESTIMATE}"),
        "accuracy_low": ("model_accuracy_low", "Lower end of a model's accuracy's 90% interval."),
        "accuracy_high": ("model_accuracy_high", "Upper end of a model's accuracy's 90% interval."),
        "precision": (
            "model_precision",
            "Share of those that a model puts in a class who end in it.",
        ),
    },
    "model_withheld",
    {"level_withheld": "level", "accuracy_withheld": "accuracy"},
)
HELP = TRUST.help | {
    "model_served": "1 for the model whose predictions people are shown, 0 for a watched one.",
    "model_coverage": "Share of the last run's learners that a model predicted.",
    "model_agreement": "How a model's predictions follow Trustcast's beliefs; 0 is chance.",
    "model_agreement_bound": "The agreement under which a model's trust_drop alert can fire.",
    "model_alert_firing": "1 while an alert about an outside model fires.",
    "model_withheld": "1 for a model's figure that has no series, under the rule on small numbers.",
}


def samples(
    states: Mapping[YearId, overview.YearState], runs: Mapping[YearId, list[tuple[str, ModelRun]]]
) -> Iterator[Sample]:
    for name, state in states.items():
        for model, run in runs[name]:
            yield from _run(name._asdict() | {"model": model}, run, state.phase == "closed")


def _run(labels: dict[str, str], run: ModelRun, closed: bool) -> Iterator[Sample]:
    yield "model_served", labels, run.served
    if labels["model"] in MODEL_NAMES:
        return
    yield "model_coverage", labels, (coverage := shown_coverage(run))
    if coverage is None:
        yield (
            "model_withheld",
            labels | {"scope": "overall", "view": "live", "figure": "coverage"},
            1,
        )
    yield "model_agreement", labels, run.agreement.observed
    yield "model_agreement_bound", labels, run.agreement.bound
    firing = set() if closed else {alert.kind for alert in run.firing}
    for kind, scope in ALERT_SCOPES.items():
        yield "model_alert_firing", labels | {"kind": kind, "scope": scope}, kind in firing
