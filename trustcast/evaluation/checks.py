"""A table of anyone's predictions, checked. A fault is reported with its first row."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.grading import RESERVED
from trustcast.errors import InputError
from trustcast.evaluation.predictions import UNKNOWN, Predictions

NAMED = ("predicted", "actual", "week", "course", "year", "learner")
COMPARED = ("course", "year", "group", "gender", "disability", "age", "deprivation")  # in a report
MOST_CLASSES = 1_000
_SLACK = 1e-6  # what single precision leaves


def column_name(heading: object) -> str:
    """A heading whatever its capitals and outer spaces; a class's name keeps its capitals.

    >>> column_name(" Predicted"), column_name("P_Pass")
    ('predicted', 'p_Pass')
    """
    name = str(heading).strip()
    return f"p_{name[2:]}" if name.lower().startswith(("p_", "p ")) else name.lower()


def read(frame: pd.DataFrame, place: Callable[[int], str] | None = None) -> Predictions:
    """`place` names the row at a position; by default, by its label in the index."""
    named = frame.rename(columns=column_name)
    classes = class_names(named.columns)
    if frame.empty:
        raise InputError("there are no predictions: the table has no rows")
    sheet = _Sheet(named, place or (lambda row: f"row {frame.index[row]}"))
    probabilities = _probabilities(sheet, classes)
    predicted = _class_numbers(sheet, "predicted", classes)
    sheet.refuse(predicted == UNKNOWN, lambda _: "`predicted` is empty")
    actual = np.full(len(frame), UNKNOWN)
    if sheet.has("actual"):
        actual = _class_numbers(sheet, "actual", classes)
    keys = pd.DataFrame(index=pd.RangeIndex(len(frame)))
    for name in filter(sheet.has, ("course", "year")):
        keys[name] = _names(sheet, name)
    if sheet.has("week"):
        keys["week"] = _weeks(sheet)
    return Predictions(classes, probabilities, predicted, actual, keys, _learners(sheet, keys))


@dataclass(frozen=True)
class _Sheet:
    frame: pd.DataFrame
    place: Callable[[int], str]

    def has(self, name: str) -> bool:
        return name in self.frame and bool(self.frame[name].notna().any())

    def refuse(self, faulty: Flags, cause: Callable[[int], str]) -> None:
        if faulty.any():
            row, more = int(faulty.argmax()), int(faulty.sum()) - 1
            others = f" ({more:,} more like it)" if more else ""
            raise InputError(f"{self.place(row)}: {cause(row)}{others}")

    def cell(self, name: str, row: int) -> str:
        value = self.frame[name].iloc[row]
        return f"`{name}` is {'empty' if pd.isna(value) else repr(_spelt(value)[:60])}"

    def numbers(self, name: str) -> Floats:
        column = self.frame[name]
        if column.dtype != float:
            column = pd.to_numeric(column, errors="coerce").astype(float)
        return column.to_numpy()


def class_names(columns: Iterable[str]) -> tuple[str, ...]:
    wanted = pd.Index([name for name in columns if name in NAMED or name.startswith("p_")])
    classes = tuple(name[2:] for name in wanted if name.startswith("p_"))
    if wanted.has_duplicates:
        raise InputError(f"there are two columns named `{wanted[wanted.duplicated()][0]}`")
    if "predicted" not in wanted:
        raise InputError("there is no column `predicted`, which names the class predicted")
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            "each class needs a column of probabilities, such as `p_pass` and `p_fail`: "
            f"there must be 2 to {MOST_CLASSES:,}, and there are {len(classes)}"
        )
    if {"", *RESERVED} & set(classes):
        raise InputError("a class must have a name, other than 'overall' and 'global'")
    return classes


def _probabilities(sheet: _Sheet, classes: tuple[str, ...]) -> Floats:
    names = [f"p_{name}" for name in classes]
    probabilities = np.array([sheet.numbers(name) for name in names]).T
    wrong = ~((probabilities >= -_SLACK) & (probabilities <= 1 + _SLACK))
    sheet.refuse(
        np.asarray(wrong.any(axis=1)),
        lambda row: f"{sheet.cell(names[wrong[row].argmax()], row)}, not a probability from 0 to 1",
    )
    # Each probability may have been rounded: to three decimals, or to two if all in its row are.
    sums = probabilities.sum(axis=1)
    fine, coarse = (min(error * len(names), 0.05) + _SLACK for error in (0.0005, 0.005))
    off = (sums > 1 + fine) | (sums < 1 - fine)
    rounded = np.isclose(probabilities[off], probabilities[off].round(2)).all(axis=1)
    off[off] = ~rounded | (np.abs(sums[off] - 1) > coarse)
    sheet.refuse(
        off, lambda row: f"the probabilities sum to {sums[row]:.6g}, not 1, over {_listed(names)}"
    )
    return np.asarray(probabilities.clip(0, 1, out=probabilities))


def _class_numbers(sheet: _Sheet, name: str, classes: tuple[str, ...]) -> Ints:
    """The label "High risk" matches `p_high_risk`, unless that would make two classes one."""
    exact = {label: number for number, label in enumerate(classes)}
    loose = {_loosely(label): number for label, number in exact.items()}
    loose = loose if len(loose) == len(exact) else {}
    codes, values = _distinct(sheet.frame[name])
    labels = [*map(_spelt, values), ""]
    strange = UNKNOWN - 1
    found = [exact.get(x, loose.get(_loosely(x), strange)) if x else UNKNOWN for x in labels]
    numbers: Ints = np.array(found)[codes]
    sheet.refuse(
        numbers == strange,
        lambda row: (
            f"{sheet.cell(name, row)}, an unknown class: "
            f"the `p_` columns give the classes {_listed(classes)}"
        ),
    )
    return numbers


def labels(column: pd.Series) -> pd.Categorical:
    """A column as text, in order, whatever its type; what is empty is missing."""
    codes, values = _distinct(column)
    spelt = pd.Categorical([_spelt(value) or None for value in values] + [None])
    return pd.Categorical.from_codes(spelt.codes[codes], dtype=spelt.dtype, validate=False)


def _names(sheet: _Sheet, name: str) -> pd.Categorical:
    names = labels(sheet.frame[name])
    sheet.refuse(names.isna(), lambda _: f"`{name}` is empty")
    alike = names.categories.map(lambda label: _loosely(label).rstrip("."))
    if alike.has_duplicates:
        spellings = names.categories[alike == alike[alike.duplicated()][0]]
        rarest = min(spellings, key=lambda label: (names == label).sum())
        both = " and ".join(map(repr, spellings[:2]))
        sheet.refuse(names == rarest, lambda _: f"{both} may be one {name}: spell it one way")
    return names


def _weeks(sheet: _Sheet) -> Ints:
    weeks = sheet.numbers("week")
    whole = (weeks == weeks.round()) & (weeks > -1e9) & (weeks < 1e9)
    sheet.refuse(~whole, lambda row: f"{sheet.cell('week', row)}, not a whole number")
    return weeks.astype(np.int64)


def _learners(sheet: _Sheet, keys: pd.DataFrame) -> Ints:
    """Someone who takes two courses or years is a learner in each."""
    if not sheet.has("learner"):
        return np.arange(len(keys))
    numbers = pd.factorize(sheet.frame["learner"])[0]
    nameless = np.flatnonzero(numbers < 0)
    numbers[nameless] = numbers.max() + 1 + np.arange(len(nameless))
    for name in keys.columns.drop("week", errors="ignore"):
        if len(keys[name].cat.categories) > 1:
            numbers = pd.factorize(numbers * len(keys) + keys[name].cat.codes.to_numpy())[0]
    return numbers


def _distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each row's place among the values, or −1 where it has none."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    codes, values = pd.factorize(column)
    return codes, values.tolist()


def _spelt(value: Any) -> str:
    """A column of whole numbers with a gap in it holds floats: 1.0 is the class "1"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return normalize("NFC", str(int(value) if whole else value).strip())


def _loosely(label: str) -> str:
    """The apostrophe is the one that keeps a spreadsheet from running text as a formula."""
    bare = normalize("NFKC", label).removeprefix("'").removesuffix(".0")
    return "_".join(bare.casefold().split())


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:12]) + (", …" if len(every) > 12 else "")
