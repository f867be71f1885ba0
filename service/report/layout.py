"""The order of a report's sections. Each is a module that gives the values for its template."""

from markupsafe import Markup

from service.presentation import wording
from service.report import shell
from service.report.sections import (
    alerts,
    calibration,
    calls,
    early,
    estimates,
    fairness,
    flips,
    models,
    paper,
    risks,
    verdict,
)
from service.report.subject import Subject
from trustcast.limits import MIN_CELL_SIZE

_SECTIONS = {
    "verdict": ("Verdict", verdict.values),
    "risks": ("Passing and leaving", risks.values),
    "early": ("How early", early.values),
    "calls": ("Calls", calls.values),
    "models": ("Own models", models.values),
    "calibration": ("Calibration", calibration.values),
    "alerts": ("Alerts", alerts.values),
    "flips": ("Flips", flips.values),
    "fairness": ("Fairness", fairness.values),
    "estimates": ("Live estimates", estimates.values),
    "about": ("About", lambda _: {}),
    "paper": ("Appendix", paper.values),
}


def render(kind: str, subject: Subject) -> str:
    """A section that does not apply gives no values, and is left out."""
    if subject.predictions.count_learners() < MIN_CELL_SIZE:
        return empty(kind, subject.title)
    sections = [
        (
            name,
            label,
            Markup(shell.templates.get_template(f"{name}.html").render(s=subject, **found)),
        )
        for name, (label, values) in _SECTIONS.items()
        if (found := values(subject)) is not None
    ]
    body = shell.templates.get_template("report.html").render(s=subject, sections=sections)
    return shell.page(kind, subject.title, Markup(body))


def empty(kind: str, title: str) -> str:
    body = Markup('<section><p class="verdict">There are {} to report on.</p><p>{}</p></section>')
    why = (
        f"Figures about fewer than {MIN_CELL_SIZE} learners say little, "
        "and could point to one of them."
    )
    return shell.page(kind, title, body.format(wording.TOO_FEW, why))
