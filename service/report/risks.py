"""What a year's report knows of the two risks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from service.presentation.risks import RiskWeeks
from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.definition import Course
from trustcast.evaluation.predictions import Predictions
from trustcast.results import Realised, WeeklyResult
from trustcast.results.risks import FLAGGED_AT, LEAVE_WEEKS, MISSED, RISK_COLUMNS, standing
from trustcast.suppression import too_few

WATCHED = (
    0.2  # hardly anyone's risk of leaving is one half, so this share of a week counts as flagged
)
_UNEXPLAINED = (
    0.03  # of those who stayed: with more outcomes than this, something is not in the data
)
_GRADE_GAP = 0.05  # of the scale: a stated average that far from the marks is not theirs alone
_COLUMNS = ["week", *RISK_COLUMNS]
UNDATED_LEAVING = (
    "The results say that learners withdrew, but the data do not say when, so they are not "
    "counted as leaving. Add their withdrawals, with dates."
)


@dataclass(frozen=True)
class YearRisks:
    not_pass: RiskWeeks
    leave: RiskWeeks
    # Of a closed year:
    as_predictions: dict[str, Predictions]  # each risk as two classes, its own first
    exam_missing: bool = False  # the stated outcomes rest on more than the marks
    failed_regardless: float | None = None  # of those who failed, the share with enough coursework
    undated_leaving: bool = False

    @property
    def by_result(self) -> bool:
        return bool(self.not_pass.best.by_result.iloc[-1])

    @property
    def official(self) -> bool:
        """Whether the year has closed with stated results."""
        return self.by_result and len(self.not_pass.realised) > 0

    @classmethod
    def of(
        cls,
        course: Course,
        weeks: Sequence[WeeklyResult],
        realised: Realised | None,
        rows: pd.DataFrame,
        places: Ints,
        learners: pd.Index,
    ) -> "YearRisks | None":
        """A year that an older version ran has no risks.

        `rows` are the predictions, and `places` those of their learners among `learners`.
        """
        table = standing([*(week.risks for week in weeks), *([realised.risks] if realised else [])])
        if table.empty:
            return None
        found = cls(RiskWeeks.of(table, "not_pass"), RiskWeeks.of(table, "leave"), {})
        if realised is None or "coursework" not in realised.outcomes or "risk_leave" not in rows:
            return found
        outcomes = realised.outcomes.set_index("learner")
        missed = _missed(weeks, learners.intersection(outcomes.index))
        rows = pd.concat([each[_COLUMNS] for each in (rows, *missed)], ignore_index=True)
        places = np.concatenate(
            [places, *(learners.get_indexer(pd.Index(each.learner)) for each in missed)]
        )
        truth, week = (
            outcomes[["left", "not_pass"]].reindex(learners).iloc[places],
            rows.week.to_numpy(),
        )
        not_pass, leave = rows.risk_not_pass.to_numpy(), rows.risk_leave.to_numpy()
        watched = rows.risk_leave.groupby(week).rank(pct=True).to_numpy() > 1 - WATCHED
        left = truth.left.to_numpy() < 7 * (week + LEAVE_WEEKS)
        as_predictions = {
            "not_pass": _two_classes(
                rows, places, not_pass, not_pass >= FLAGGED_AT, truth.not_pass.to_numpy(bool)
            ),
            "leave": _two_classes(rows, places, leave, watched, left),
        }
        unseen = *beyond_the_marks(outcomes, course), has_undated_leaving(outcomes)
        return cls(found.not_pass, found.leave, as_predictions, *unseen)


def _missed(weeks: Sequence[WeeklyResult], known: pd.Index) -> list[pd.DataFrame]:
    """The risks of those whom a served outside model missed, who have no row of predictions."""
    frames = (week.memory[MISSED].assign(week=week.week) for week in weeks if MISSED in week.memory)
    return [frame[known.get_indexer(pd.Index(frame.learner)) >= 0] for frame in frames]


def _two_classes(
    rows: pd.DataFrame, places: Ints, risk: Floats, flagged: Flags, befell: Flags
) -> Predictions:
    return Predictions(
        classes=("risk", "other"),
        probabilities=np.column_stack([risk, 1 - risk]),
        predicted=(~flagged).astype(int),
        actual=(~befell).astype(int),
        keys=rows[["week"]],
        learner=places,
    )


def has_undated_leaving(outcomes: pd.DataFrame) -> bool:
    """Whether most of those whose result is `withdrawn` have no withdrawal."""
    left = outcomes.left[outcomes.result == "withdrawn"]
    return bool(2 * left.isna().sum() > len(left))


def beyond_the_marks(outcomes: pd.DataFrame, course: Course) -> tuple[bool, float | None]:
    """`exam_missing` and `failed_regardless`, as in `YearRisks`."""
    stayed = outcomes[outcomes.result != "withdrawn"]
    failed, short = stayed.not_pass.to_numpy(bool), course.fails(stayed.coursework.to_numpy())
    regraded = (stayed.average - stayed.coursework).abs() > _GRADE_GAP * course.grading.scale
    regardless = int((failed & ~short).sum())
    unexplained = int(((failed & ~short) | regraded).sum())
    small = too_few(regardless) or too_few(int((failed & short).sum()))
    return unexplained > max(_UNEXPLAINED * len(stayed), 1), (
        None if small else regardless / int(failed.sum())
    )
