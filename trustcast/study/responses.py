"""A study's answers as one table: scored, marked for cleaning, and fit to be handed on."""

import numpy as np
import pandas as pd

from trustcast.limits import MIN_CELL_SIZE
from trustcast.study import cleaning
from trustcast.study.questionnaires import USABILITY, Wording
from trustcast.suppression import shown

TRUST_BANDS = ("under 60%", "60% to 80%", "80% or more")


def table(screen_answers: pd.DataFrame, wording: Wording, seconds_per_item: float) -> pd.DataFrame:
    """One row for each screen sent, with a column for each item and each questionnaire's score,
    and `left_out`. The group of a learner is blank unless enough of it have answers that count.
    """
    last = screen_answers.screen == USABILITY
    rows = screen_answers.drop(columns="given").join(
        _items(screen_answers[~last], wording, *wording.ratings)
    )
    rows = rows.join(_items(screen_answers[last], wording, USABILITY))
    for name, questionnaire in wording.parts.items():
        rows[name] = questionnaire.score(rows[wording.columns(name)])
    rows[USABILITY] = 100 * wording.usability.share(rows[USABILITY])
    rows["left_out"] = cleaning.left_out(rows, wording, seconds_per_item)

    groups = rows.group.fillna("")
    counting = groups[rows[rows.left_out == ""].drop_duplicates("participant").index]
    named = groups.where(groups.isin(shown(counting.value_counts().to_dict())), "")
    bands = np.array(TRUST_BANDS)[np.digitize(rows.computed_trust.astype(float), (0.6, 0.8))]
    return rows.assign(group=named, computed_band=bands)


def respondents(rows: pd.DataFrame) -> int:
    """How many learners in a `table` have an answer that counts."""
    return int(rows[rows.left_out == ""].participant.nunique())


def pseudonymous(rows: pd.DataFrame) -> pd.DataFrame:
    """The table for export. Nothing that the school knows of a learner singles out their rows:
    the prediction is blank unless enough learners of their group share it, and its band of trust.
    """
    known = ["predicted", "computed_band"]
    alike = rows.groupby(["group", *known]).participant.transform("nunique")
    safe = rows.assign(
        seconds=rows.seconds.astype(float).round(1),
        **{column: rows[column].where(alike >= MIN_CELL_SIZE) for column in known},
    )
    first = ["participant", "group", *known, "screen", "position", "seconds", "left_out"]
    answers = [column for column in rows if column not in (*first, "computed_trust")]
    return safe[first + answers].sort_values(["participant", "position"], kind="stable")


def _items(screen_answers: pd.DataFrame, wording: Wording, *names: str) -> pd.DataFrame:
    columns = wording.columns(*names)
    given = np.array(screen_answers.given.tolist(), float).reshape(-1, len(columns))
    return pd.DataFrame(given, screen_answers.index, columns)
