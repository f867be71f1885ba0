"""The metrics of the two risks."""

from service.metrics.series import Figures

RISKS = Figures(
    ("course", "year"),
    ("scope", "view"),
    {
        "week": ("risk_week", "The week that a view of a risk describes."),
        "n": ("risk_learners", "Learners expected not to pass, or to leave; if realised, who did."),
        "n_low": ("risk_learners_low", "Lower end of the expected count's 90% interval."),
        "n_high": ("risk_learners_high", "Upper end of the expected count's 90% interval."),
        "level": ("risk_level", "The mean risk given to the learners whom it befalls."),
        "level_low": ("risk_level_low", "Lower end of the risk's level's 90% interval."),
        "level_high": ("risk_level_high", "Upper end of the risk's level's 90% interval."),
        "accuracy": ("risk_accuracy", "Share flagged, of the learners whom the risk befalls."),
        "accuracy_low": ("risk_accuracy_low", "Lower end of the risk's accuracy's 90% interval."),
        "accuracy_high": ("risk_accuracy_high", "Upper end of the risk's accuracy's 90% interval."),
        "precision": ("risk_precision", "Share whom the risk befalls, of the learners flagged."),
    },
    "risk_withheld",
    {"count_withheld": "learners", "accuracy_withheld": "accuracy"},
)
HELP = RISKS.help | {
    "risk_withheld": "1 for a figure of a risk that has no series, under the rule on small numbers."
}
