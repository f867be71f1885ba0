"""What the API says of each model in each week."""

from pydantic import BaseModel

from trustcast.results import Alert
from trustcast.results.models import ModelRun, Truth
from trustcast.suppression import shown_coverage


class ModelWeek(BaseModel):
    """One model in one week; null is undefined or withheld."""

    model: str
    week: int
    served: bool
    truth: Truth
    coverage: float | None
    agreement: float | None
    agreement_bound: float | None
    alerts: list[Alert]  # those that started or stopped
    firing: list[Alert]

    @classmethod
    def of(cls, week: int, model: str, run: ModelRun, exempt: bool) -> "ModelWeek":
        return cls(
            model=model,
            week=week,
            served=run.served,
            truth=run.truth,
            coverage=run.coverage if exempt else shown_coverage(run),
            agreement=run.agreement.observed,
            agreement_bound=run.agreement.bound,
            alerts=list(run.alerts),
            firing=list(run.firing),
        )
