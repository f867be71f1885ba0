"""A table of anyone's predictions, checked. A fault is reported with its first row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints
from trustcast.errors import InputError
from trustcast.evaluation.class_labels import (
    NOT_A_CLASS,
    as_text,
    class_numbers,
    labels,
    listed,
    loose_key,
    two_classes,
)
from trustcast.evaluation.columns import COMPARED, UNNAMED, ColumnNames, Layout
from trustcast.evaluation.predictions import UNKNOWN, Predictions
from trustcast.events.probabilities import out_of_range, wrong_sums

__all__ = ["COMPARED", "check", "column_name", "labels", "read"]


def column_name(heading: object) -> str:
    """A heading whatever its capitals and outer spaces."""
    return str(heading).strip().lower()


def read(frame: pd.DataFrame, names: ColumnNames | None = None) -> Predictions:
    """A fault names its row by its label in the index."""
    layout = Layout.of([str(name).strip() for name in frame.columns], names or ColumnNames())
    if frame.empty:
        raise InputError("there are no predictions: the table has no rows")
    used = (*layout.roles.values(), *layout.probabilities.values())
    columns = {at: frame.iloc[:, at] for at in used}
    return check(layout, columns, lambda row: f"row {frame.index[row]}")


def check(
    layout: Layout,
    columns: Mapping[int, pd.Series],
    place: Callable[[int], str],
    also_used: Sequence[str] = (),
) -> Predictions:
    """`columns` are by position in the layout's header, and `place` names a row by position."""
    table = _Table(layout, columns, place)
    if layout.guessed_actual and not _holds_classes(table):
        roles = {role: at for role, at in layout.roles.items() if role != "actual"}
        table = replace(table, layout=replace(layout, roles=roles))
    given = {role: labels(table[role]) for role in ("predicted", "actual") if table.has(role)}
    classes, probabilities, notes = _probabilities(table, given)
    numbers = {role: _class_numbers(table, role, column, classes) for role, column in given.items()}
    unknown = np.broadcast_to(UNKNOWN, len(probabilities))
    if "predicted" in layout.roles:
        predicted = numbers.get("predicted", unknown)
        table.refuse(predicted == UNKNOWN, lambda _: f"{table.heading('predicted')} is empty")
    else:
        predicted = probabilities.argmax(axis=1)
        notes.append("No column gives the predicted class, so it is the most probable one.")
    actual = numbers.get("actual", unknown)
    keys = pd.DataFrame(index=pd.RangeIndex(len(predicted)))
    for role in filter(table.has, ("course", "year")):
        keys[role] = _names(table, role)
    if table.has("week"):
        keys["week"] = pd.Series(_weeks(table), copy=False)
    if unused := table.layout.unused(also_used):
        advice = "" if "actual" in given else " If one has the true class, name it with --actual."
        notes.append(f"These columns are not used: {listed(map(repr, unused))}.{advice}")
    learners = _learners(table, keys)
    return Predictions(classes, probabilities, predicted, actual, keys, learners, tuple(notes))


@dataclass(frozen=True)
class _Table:
    """A column is given by its role, or by its position in the header."""

    layout: Layout
    columns: Mapping[int, pd.Series]
    place: Callable[[int], str]

    def __getitem__(self, column: str | int) -> pd.Series:
        return self.columns[self._position(column)]

    def has(self, role: str) -> bool:
        return self.layout.roles.get(role) in self.columns and bool(self[role].notna().any())

    def heading(self, column: str | int) -> str:
        return f"`{self.layout.header[self._position(column)]}`"

    def refuse(self, faulty: Flags, cause: Callable[[int], str]) -> None:
        if faulty.any():
            row, more = int(faulty.argmax()), int(faulty.sum()) - 1
            others = f" ({more:,} more like it)" if more else ""
            raise InputError(f"{self.place(row)}: {cause(row)}{others}")

    def cell(self, column: str | int, row: int) -> str:
        value = self[column].iloc[row]
        shown = "empty" if pd.isna(value) else repr(as_text(value)[:60])
        return f"{self.heading(column)} is {shown}"

    def numbers(self, column: str | int) -> Floats:
        values = self[column]
        if values.dtype != float:
            values = pd.to_numeric(values, errors="coerce").astype(float)
        return values.to_numpy()

    def _position(self, column: str | int) -> int:
        return self.layout.roles[column] if isinstance(column, str) else column


def _holds_classes(table: _Table) -> bool:
    """Whether a column that may be the true class has a class in it, as far as any is known."""
    classes = [name for name in table.layout.probabilities if name != UNNAMED]
    if table.has("predicted"):
        classes += labels(table["predicted"]).categories.tolist()
    found = {loose_key(label) for label in labels(table["actual"]).categories}
    return not classes or not found.isdisjoint(map(loose_key, classes))


def _probabilities(
    table: _Table, given: dict[str, pd.Categorical]
) -> tuple[tuple[str, ...], Floats, list[str]]:
    """The classes, their probabilities, and a note on whatever was inferred."""
    classes, positions = zip(*table.layout.probabilities.items(), strict=True)
    values = np.array([table.numbers(at) for at in positions]).T
    wrong = out_of_range(values)
    table.refuse(
        np.asarray(wrong.any(axis=1)),
        lambda row: (
            f"{table.cell(positions[wrong[row].argmax()], row)}, not a probability from 0 to 1"
        ),
    )
    values.clip(0, 1, out=values)
    names = [table.layout.header[at] for at in positions]
    if len(classes) == 1:
        other, own = two_classes(classes[0], names[0], values[:, 0], given)
        note = f"{names[0]!r} is read as the probability of {own!r}, and the rest as {other!r}."
        return (other, own), np.column_stack([1 - values, values]), [note]
    table.refuse(
        wrong_sums(values),
        lambda row: (
            f"the probabilities sum to {values[row].sum():.6g}, not 1, over {listed(names)}"
        ),
    )
    return classes, values, []


def _class_numbers(
    table: _Table, role: str, column: pd.Categorical, classes: tuple[str, ...]
) -> Ints:
    numbers = class_numbers(column, classes)
    table.refuse(
        numbers == NOT_A_CLASS,
        lambda row: (
            f"{table.cell(role, row)}, an unknown class: "
            f"the probabilities are of the classes {listed(classes)}"
        ),
    )
    return numbers


def _names(table: _Table, role: str) -> pd.Categorical:
    names = labels(table[role])
    table.refuse(names.isna(), lambda _: f"{table.heading(role)} is empty")
    alike = names.categories.map(lambda label: loose_key(label).rstrip("."))
    if alike.has_duplicates:
        spellings = names.categories[alike == alike[alike.duplicated()][0]]
        rarest = min(spellings, key=lambda label: (names == label).sum())
        both = " and ".join(map(repr, spellings[:2]))
        table.refuse(names == rarest, lambda _: f"{both} may be one {role}: spell it one way")
    return names


def _weeks(table: _Table) -> Ints:
    weeks = table.numbers("week")
    with np.errstate(invalid="ignore"):
        numbers = weeks.astype(np.int64)
    whole = (weeks == numbers) & (weeks > -1e9) & (weeks < 1e9)
    table.refuse(~whole, lambda row: f"{table.cell('week', row)}, not a whole number")
    return numbers


def _learners(table: _Table, keys: pd.DataFrame) -> Ints:
    """Someone who takes two courses or years is a learner in each."""
    if not table.has("learner"):
        return np.arange(len(keys))
    numbers = pd.factorize(table["learner"])[0]
    nameless = np.flatnonzero(numbers < 0)
    numbers[nameless] = numbers.max() + 1 + np.arange(len(nameless))
    for name in keys.columns.drop("week", errors="ignore"):
        if len(keys[name].cat.categories) > 1:
            numbers = pd.factorize(numbers * len(keys) + keys[name].cat.codes.to_numpy())[0]
    return numbers
