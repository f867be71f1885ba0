"""What each source of metrics yields, and Prometheus's text format for it.

A university has 100,000 series, so they are written a column at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

# A metric's name without its prefix, its labels, and its value; None gives no series.
Sample = tuple[str, dict[str, str], float | None]
Lines = dict[str, bytes]  # by metric: its series, written out
_JSON = msgspec.json.Encoder()


class Table(NamedTuple):
    """Samples as columns of one length. Each row's labels go with its value of each metric."""

    labels: Mapping[str, Sequence[str]]
    values: Mapping[str, Sequence[float | None]]

    @classmethod
    def of(
        cls, labels: Sequence[str], metrics: Sequence[str], rows: Sequence[Sequence[Any]]
    ) -> "Table":
        """Each row has its labels' values, and then its metrics'."""
        columns = iter(zip(*rows, strict=True) if rows else repeat(()))
        return cls({x: next(columns) for x in labels}, {x: next(columns) for x in metrics})


@dataclass(frozen=True)
class Figures:
    """How rows of figures become metrics. The store has already blanked what is withheld."""

    key: tuple[str, ...]  # the labels that the rows are grouped by
    labels: tuple[str, ...]  # the attributes of a row that label it
    columns: Mapping[str, tuple[str, str]]  # for an attribute: its metric, and what that means
    withheld: str  # the metric that is 1 for a withheld figure
    flags: Mapping[str, str]  # for each attribute that says so, the label `figure`

    @property
    def help(self) -> dict[str, str]:
        return dict(self.columns.values())

    def tables(self, groups: Mapping[Any, Sequence[object]]) -> Iterator[Table]:
        keys = [key for key, own in groups.items() for _ in own]
        rows = list(chain.from_iterable(groups.values()))
        labels = {name: [key[place] for key in keys] for place, name in enumerate(self.key)}
        labels |= {name: _column(rows, name) for name in self.labels}
        yield Table(labels, {metric: _column(rows, x) for x, (metric, _) in self.columns.items()})
        for flag, figure in self.flags.items():
            flags = _column(rows, flag)
            marked = {name: list(compress(column, flags)) for name, column in labels.items()}
            count = sum(flags)
            yield Table(marked | {"figure": [figure] * count}, {self.withheld: [1] * count})


def tabulated(samples: Iterable[Sample]) -> Iterator[Table]:
    groups = defaultdict(list)
    for metric, labels, value in samples:
        groups[metric, *labels].append((*labels.values(), value))
    for (metric, *names), rows in groups.items():
        yield Table.of(names, [metric], rows)


def written(tables: Iterable[Table]) -> Lines:
    parts = defaultdict[str, list[bytes]](list)
    for table in tables:
        label_sets = _label_sets(table.labels)
        for metric, values in table.values.items():
            numbers = np.array(values, float)
            defined = np.isfinite(numbers)
            # JSON's shortest digits come ten times faster than `repr`'s.
            digits = _JSON.encode_lines(numbers[defined].tolist()).splitlines(keepends=True)
            name, labels = f"trustcast_{metric}".encode(), compress(label_sets, defined.tolist())
            parts[metric] += chain.from_iterable(zip(repeat(name), labels, digits))
    return {metric: b"".join(own) for metric, own in parts.items()}


def text(described: Mapping[str, str], parts: Iterable[Lines]) -> bytes:
    """Every metric that is described, in that order, whether it has series or not."""
    families = {}
    for metric, meaning in described.items():
        name, kind = f"trustcast_{metric}", "counter" if metric.endswith("_total") else "gauge"
        families[metric] = [f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n".encode()]
    for part in parts:
        for metric, lines in part.items():
            families[metric].append(lines)
    return b"".join(chain.from_iterable(families.values()))


def _column(rows: Iterable[Any], name: str) -> list[Any]:
    return list(map(attrgetter(name), rows))


def _label_sets(labels: Mapping[str, Sequence[str]]) -> Iterable[bytes]:
    """What stands between a metric's name and its value, in each row."""
    if not labels:
        return repeat(b" ")
    names, columns = sorted(labels), []
    for name in names:
        before, after = "{" * (name == names[0]), "} " if name == names[-1] else ","
        pairs = {x: f'{before}{name}="{_escaped(x)}"{after}'.encode() for x in set(labels[name])}
        columns.append(map(pairs.__getitem__, labels[name]))
    return list(map(b"".join, zip(*columns, strict=True)))


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
