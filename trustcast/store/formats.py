"""Every format in which the store keeps a table or a typed value. A test pins their names."""

from datetime import date
from typing import Any

import pyarrow as pa

from trustcast.events.batch import CLICKS, PREDICTIONS, RECORDS, TIME
from trustcast.results import PREDICTION_COLUMNS, Alert, Facts, RealisedState, RunState, Training
from trustcast.results.contacts import Contacts, StratumSums
from trustcast.results.models import ModelRun
from trustcast.results.notices import Notice
from trustcast.results.programs import ProgramResult
from trustcast.results.risks import MISSED, RISK_COLUMNS
from trustcast.store.serialization import DocumentFormat, TableFormat
from trustcast.suppression import ShownCounts

_TEXT, _NUMBER = pa.string(), pa.float64()


def _event_columns(schema: pa.Schema) -> dict[str, pa.DataType]:
    """Keys are stored apart. Labels are spelt out, since a dictionary could keep an erased id."""
    return {
        field.name: _TEXT if pa.types.is_dictionary(field.type) else field.type
        for field in schema
        if field.name != "key"
    }


_SCHEME_COLUMNS = (
    "category", "parent", "aggregation", "formula", "hidden_until", "minimum", "drop_lowest",
    "keep_highest", "extra_credit", "exclude_empty", "hidden", "override",
)  # fmt: skip


def _with_shares(training: dict[str, Any]) -> dict[str, Any]:
    """Before the starter model, a run that borrowed did not record how much."""
    borrowed = bool(training["borrowed"])
    own = 0 if borrowed else training["learners"]
    return training | {"own_learners": own, "starter_share": 0, "borrowed_share": float(borrowed)}


def _by_name(*formats: TableFormat) -> dict[str, TableFormat]:
    return {each.name: each for each in formats}


# `blocks.data`, by `blocks.part`.
BLOCKS = _by_name(
    TableFormat("clicks", _event_columns(CLICKS), sparse=True),
    TableFormat(
        "records",
        _event_columns(RECORDS) | {"arrived": TIME},
        added={"result": 2} | dict.fromkeys(_SCHEME_COLUMNS, 3),
        sparse=True,
    ),
    TableFormat("prediction_events", _event_columns(PREDICTIONS), sparse=True),
)

# `run_artifacts.data`, by `run_artifacts.name`.
ARTIFACTS = _by_name(
    TableFormat(
        "predictions",
        {"learner": _TEXT, "predicted": _TEXT, "could_be": _TEXT}
        | dict.fromkeys(PREDICTION_COLUMNS, _NUMBER),
        optional=dict.fromkeys(("earned", "open_share", *RISK_COLUMNS), _NUMBER)
        | {"hidden_marks": _TEXT},
        prefixes=("p_", "why_", "value_", "reason_"),
    ),
    TableFormat(
        "at_risk",
        {"learner": _TEXT} | dict.fromkeys((*RISK_COLUMNS, "idle"), _NUMBER),
        prefixes=("reason_",),
    ),
    TableFormat(
        MISSED, {"learner": _TEXT} | dict.fromkeys(RISK_COLUMNS, _NUMBER), prefixes=("reason_",)
    ),
    TableFormat("beliefs", {"learner": _TEXT}, optional={"not_pass": _NUMBER}, prefixes=("q_",)),
    TableFormat("models", {"learner": _TEXT, "model": _TEXT}, prefixes=("p_",)),
    TableFormat("next_work", {"learner": _TEXT, "handing_in": _NUMBER, "mark": _NUMBER}),
    TableFormat(
        "outcomes",
        {"learner": _TEXT, "average": _NUMBER, "actual": _TEXT},
        optional={"not_pass": pa.bool_(), "left": _NUMBER, "result": _TEXT, "coursework": _NUMBER},
    ),
)

# `course_tallies.data`: a row for each array.
COURSE_TALLIES = TableFormat(
    "course tallies", {"name": _TEXT, "shape": pa.list_(pa.int64()), "values": pa.list_(_NUMBER)}
)

PROGRAM_RESULT = DocumentFormat("program result", ProgramResult)
PROGRAM_CONTACTS = DocumentFormat("program contacts", Contacts[date])
STRATUM_SUMS = DocumentFormat("stratum sums", list[StratumSums])
RUN_STATE = DocumentFormat("run state", RunState)
REALISED_STATE = DocumentFormat("realised state", RealisedState)
TRAINING = DocumentFormat(
    "training record", Training, (lambda v1: v1 | {"excluded": []}, _with_shares)
)
MODEL_RUN = DocumentFormat("model run", ModelRun)
FIRING = DocumentFormat("firing alerts", tuple[Alert, ...])
SHOWN_COUNTS = DocumentFormat("shown counts", ShownCounts)  # Grafana's views read its JSON
NOTICE: DocumentFormat[Notice] = DocumentFormat("notice", Notice)  # type: ignore[arg-type]
ALERT_FACTS = DocumentFormat("alert facts", Facts)
