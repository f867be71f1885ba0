"""A prediction's `probabilities`, checked and spread over the columns in which they are kept."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from trustcast import limits
from trustcast.arrays import Flags, Floats, Ints
from trustcast.events import values
from trustcast.events.batch import PROBABILITIES

SLACK = 1e-6  # the rounding error of single precision
NOT_AN_OBJECT = '`probabilities` is not an object of numbers, such as {"pass": 0.7, "fail": 0.3}'
BAD_CLASSES = (
    f"`probabilities` must name 1 to {limits.CLASSES} classes, "
    f"each in 1 to {limits.NAME_LENGTH} printable characters"
)
OUT_OF_RANGE = "`probabilities` holds a value that is not from 0 to 1"
WRONG_SUM = "`probabilities` do not sum to 1"
_decode = msgspec.json.Decoder(dict[str, float | None], strict=False).decode
_Group = tuple[Ints, Sequence[str], Floats]  # rows with the same classes, those, and their values


def out_of_range(probabilities: Floats) -> Flags:
    return ~((probabilities >= -SLACK) & (probabilities <= 1 + SLACK))


def wrong_sums(probabilities: Floats) -> Flags:
    """Each value may have been rounded: to three decimals, or to two if all in its row are.

    >>> wrong_sums(np.array([[0.33, 0.33, 0.33], [0.331, 0.33, 0.33]])).tolist()
    [False, True]
    """
    excess, classes = np.abs(probabilities.sum(axis=1) - 1), probabilities.shape[1]
    fine, coarse = (min(error * classes, 0.05) + SLACK for error in (0.0005, 0.005))
    off: Flags = excess > fine
    rounded = np.isclose(probabilities[off], probabilities[off].round(2)).all(axis=1)
    off[off] = ~rounded | (excess[off] > coarse)
    return off


def spread(column: pa.Array) -> tuple[dict[str, pa.Array], list[tuple[Ints, str]]]:
    """The column `classes` and those of PROBABILITIES that are used, and the faulty rows."""
    codes, names = np.full(len(column), -1, np.int32), list[str]()
    numbers: defaultdict[str, Floats] = defaultdict(lambda: np.full(len(column), np.nan))
    faults = []
    for rows, classes, given in _groups(column):
        if np.isnan(given).any():
            faults.append((rows[np.isnan(given).any(axis=1)], NOT_AN_OBJECT))
        if not (0 < len(classes) <= limits.CLASSES and all(map(_is_name, classes))):
            faults.append((rows, BAD_CLASSES))
            continue
        faults.append((rows[out_of_range(given).any(axis=1)], OUT_OF_RANGE))
        faults.append((rows[wrong_sums(given)], WRONG_SUM))
        codes[rows] = len(names)
        names.append(msgspec.json.encode(classes).decode())
        for name, each in zip(PROBABILITIES, given.clip(0, 1).T, strict=False):
            numbers[name][rows] = each
    labels = pa.array(names, pa.string()).take(pa.array(codes, mask=codes < 0)).dictionary_encode()
    columns = {name: pa.array(each, from_pandas=True) for name, each in numbers.items()}
    return columns | {"classes": labels}, faults


def gathered(row: Mapping[str, Any]) -> dict[str, Any]:
    """A kept row as an event again. Any other event is returned as it is."""
    if "model" not in row:
        return dict(row)
    classes = msgspec.json.decode(row["classes"])
    stated = {name: row[column] for name, column in zip(classes, PROBABILITIES, strict=False)}
    others = {name: row[name] for name in row if name not in ("classes", *PROBABILITIES)}
    return others | {"probabilities": stated}


def _is_name(name: str) -> bool:
    return 0 < len(name) <= limits.NAME_LENGTH and name.isprintable()


def _groups(column: pa.Array) -> Iterator[_Group]:
    """A class whose value is null is left out. What cannot be read has the value NaN."""
    if _is_full_struct(column):
        fields = dict(zip((field.name for field in column.type), column.flatten(), strict=True))
        classes = sorted(fields)
        yield np.arange(len(column)), classes, np.column_stack([fields[n] for n in classes])
        return
    by_classes: defaultdict[tuple[str, ...], tuple[list[int], list[Any]]] = defaultdict(
        lambda: ([], [])
    )
    for row, text in enumerate(values.text(column).to_pylist()):
        if text is not None:
            stated = _parsed(text)
            rows, numbers = by_classes[tuple(stated)]
            rows.append(row)
            numbers.extend(stated.values())
    for names, (rows, numbers) in by_classes.items():
        given = np.array(numbers, float).reshape(len(rows), len(names))
        yield np.array(rows), sorted(names), given[:, np.argsort(np.array(names, object))]


def _is_full_struct(column: pa.Array) -> bool:
    fields = column.flatten() if pa.types.is_struct(column.type) else []
    return bool(fields) and all(
        each.type == pa.float64() and not each.null_count for each in fields
    )


def _parsed(text: str) -> dict[str, float]:
    with suppress(msgspec.DecodeError):
        return {name: value for name, value in _decode(text).items() if value is not None}
    return {"": np.nan}
