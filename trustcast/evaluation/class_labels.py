"""Class labels as people type them, and the two classes behind a lone probability."""

from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Ints
from trustcast.errors import InputError
from trustcast.evaluation.columns import UNNAMED
from trustcast.evaluation.predictions import UNKNOWN

NOT_A_CLASS = UNKNOWN - 1
_TRUTHS = {"true": "1", "yes": "1", "vrai": "1", "false": "0", "no": "0", "faux": "0"}
_OPPOSITES = {"0": "1", "1": "0", "True": "False", "False": "True"}


def labels(column: pd.Series) -> pd.Categorical:
    """A column as text, in order, whatever its type; what is empty is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    texts = pd.Categorical([as_text(value) or None for value in values.tolist()] + [None])
    return pd.Categorical.from_codes(texts.codes[codes], dtype=texts.dtype, validate=False)


def as_text(value: Any) -> str:
    """A column of whole numbers with a gap in it holds floats: 1.0 is the class "1"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return normalize("NFC", str(int(value) if whole else value).strip())


def loose_key(label: str) -> str:
    """The apostrophe is the one that keeps a spreadsheet from running text as a formula.

    >>> loose_key("High Risk"), loose_key("TRUE"), loose_key("1.0")
    ('high_risk', '1', '1')
    """
    bare = normalize("NFKC", label).removeprefix("'").removesuffix(".0")
    key = "_".join(bare.casefold().split())
    return _TRUTHS.get(key, key)


def class_numbers(column: pd.Categorical, classes: Sequence[str]) -> Ints:
    """The label "High risk" matches `p_high_risk`, unless that would make two classes one."""
    exact = {label: number for number, label in enumerate(classes)}
    loose = {loose_key(label): number for label, number in exact.items()}
    loose = loose if len(loose) == len(exact) else {}
    found = [exact.get(x, loose.get(loose_key(x), NOT_A_CLASS)) for x in column.categories]
    return np.asarray(np.array([*found, UNKNOWN])[column.codes])


def two_classes(
    named: str, heading: str, probability: Floats, columns: dict[str, pd.Categorical]
) -> tuple[str, str]:
    """The other class, and the one that a lone probability is of, from the labels in use."""
    seen: dict[str, str] = {}
    for column in columns.values():
        for label in column.remove_unused_categories().categories:
            seen.setdefault(loose_key(label), label)
    if len(seen.keys() | {loose_key(named)} - {UNNAMED}) > 2:
        raise InputError(
            f"`{heading}` is the only probability, but the classes are "
            f"{listed({loose_key(named): named, **seen}.values())}: "
            "of more than two, each class needs a column"
        )
    if named == UNNAMED:
        named = _positive_class(heading, probability, seen, columns.get("predicted"))
    others = [label for key, label in seen.items() if key != loose_key(named)]
    return (others[0] if others else _OPPOSITES.get(named, f"not_{named}")), named


def _positive_class(
    heading: str, probability: Floats, seen: dict[str, str], predicted: pd.Categorical | None
) -> str:
    """1 or True, by convention; else the class that is predicted where the probability is high."""
    binary = seen.keys() <= {"0", "1"} or seen.keys() == {"-1", "1"}
    positive = seen.get("1", "1") if binary else None
    classes = list(seen.values())
    numbers = np.empty(0) if predicted is None else class_numbers(predicted, classes)
    if (numbers == 0).any() and (numbers == 1).any():
        means = [probability[numbers == each].mean() for each in (0, 1)]
        high = int(np.argmax(means))
        separate = probability[numbers == high].min() > probability[numbers == 1 - high].max()
        # Values that are all one half or more may be the confidence in the predicted class.
        plain = (separate or binary) and probability.min() < 0.5
        positive = classes[high] if plain and positive in (None, classes[high]) else None
    if positive is None:
        raise InputError(
            f"it is not clear which class `{heading}` is the probability of: name the column "
            f"`p_<class>`, or give --probability CLASS={heading}"
        )
    return positive


def listed(names: Iterable[str]) -> str:
    every = list(filter(None, names))
    return ", ".join(every[:12]) + (", …" if len(every) > 12 else "")
