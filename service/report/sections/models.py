"""The school's own models beside ours."""

from service.report.sections import Values
from service.report.subject import Subject


def values(subject: Subject) -> Values | None:
    """The table is of a closed year's middle week, since at its end every model is right."""
    if subject.models is None:
        return None
    weeks = list(subject.models.runs)
    return {"models": subject.models, "week": weeks[len(weeks) // 2 if subject.realised else -1]}
