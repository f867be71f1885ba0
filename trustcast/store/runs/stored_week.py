"""A published week that decodes each of its parts when first asked: a step reads few of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from trustcast.results import TRUST_GUIDES, TRUST_KEYS, TRUST_VALUES, Alert, RunState, Training
from trustcast.results.models import MODEL_TRUST, ModelRun
from trustcast.results.risks import RISK_TABLE
from trustcast.results.weekly import WeeklyResult
from trustcast.store import frames
from trustcast.store.formats import FIRING, RUN_STATE, TRAINING
from trustcast.store.frames import Rows
from trustcast.store.runs import risks

TRUST_COLUMNS = (*TRUST_KEYS, *TRUST_VALUES, *TRUST_GUIDES)


@dataclass(frozen=True)
class WeekRows:
    """All that is stored of a week. The functions give what a step reads of few weeks."""

    documents: Sequence[str]  # the JSON of its training, state and firing alerts
    predictions: pa.Table
    loaded_risks: Rows  # at least those that are not revised
    memory: Mapping[str, Callable[[], pa.Table]]
    trust: Callable[[], Rows]
    risks: Callable[[], Rows]
    model_trust: Rows


class StoredWeek(WeeklyResult):
    _rows: WeekRows

    @classmethod
    def of(
        cls,
        week: int,
        judged_week: int | None,
        alerts: tuple[Alert, ...],
        models: dict[str, ModelRun],
        rows: WeekRows,
    ) -> WeeklyResult:
        stored = object.__new__(cls)
        vars(stored).update(week=week, judged_week=judged_week, alerts=alerts, models=models)
        vars(stored).update(_rows=rows, memory=_Memory(rows.memory))
        return stored

    @cached_property
    def training(self) -> Training:
        return TRAINING.load(msgspec.json.decode(self._rows.documents[0]))

    @cached_property
    def state(self) -> RunState:
        return RUN_STATE.load(msgspec.json.decode(self._rows.documents[1]))

    @cached_property
    def firing(self) -> tuple[Alert, ...]:
        return FIRING.load(msgspec.json.decode(self._rows.documents[2]))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        frame: pd.DataFrame = self._rows.predictions.to_pandas(use_threads=False)
        return frame

    @cached_property
    def trust(self) -> pd.DataFrame:
        return frames.of(self._rows.trust(), TRUST_COLUMNS, (*TRUST_VALUES, *TRUST_GUIDES))

    @cached_property
    def risks(self) -> pd.DataFrame:
        return risks.frame(self._rows.risks())

    @cached_property
    def model_trust(self) -> pd.DataFrame:
        return frames.of(self._rows.model_trust, MODEL_TRUST, TRUST_VALUES)

    def _predicted(self) -> Mapping[str, Any]:
        table = self._rows.predictions
        return dict(zip(table.column_names, table.columns, strict=True))

    @cached_property
    def _risk_rows(self) -> list[dict[str, Any]]:
        return [
            {
                name: np.nan if value is None else value
                for name, value in zip(RISK_TABLE, row, strict=True)
            }
            for row in self._rows.loaded_risks
            if row[RISK_TABLE.index("view")] != "revised"
        ]


class _Memory(Mapping[str, pd.DataFrame]):
    def __init__(self, tables: Mapping[str, Callable[[], pa.Table]]) -> None:
        self._tables, self._frames = tables, dict[str, pd.DataFrame]()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = self._tables[name]().to_pandas(use_threads=False)
        return self._frames[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)
