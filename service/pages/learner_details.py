"""What the page of one learner shows, both to them and to their teacher."""

from typing import Any

from service import explanations
from service.pages.year_status import YearStatus
from trustcast.store.database import Connection
from trustcast.store.facts import reading


def describe(
    db: Connection,
    year: YearStatus,
    learner: str,
    explanation: str | None,
    *,
    own: bool,
    view: str = "",
) -> dict[str, Any]:
    """Their facts as of now, and the last week in which they were predicted."""
    case = explanations.load(db, year.name, learner, own=own)
    read = reading.each_learner(db, year.name, [learner], own=own)
    facts = case.facts if case else dict(read).get(learner)
    final = facts.final_grade if facts else None
    needed = explanations.ALL["needed"]
    still_open = facts and not facts.ended and final is None
    return {
        "year": year,
        "facts": facts,
        "final": final,
        "behind": reading.is_behind(db, year.name),
        "case": case,
        "why": case and explanations.panel(case, explanation, view),
        "needed": needed.render(case) if case and still_open else None,
    }
