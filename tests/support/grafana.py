"""What Grafana does with a dashboard, short of drawing it.

Variables and data sources are imitated here, after Grafana's source. Transformations, field
settings and formatting are done by its own library, in tests/deployment/grafana/render.js.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest

from tests.support.programs import ROOT, output

DASHBOARDS = {
    path.stem: json.loads(path.read_text())
    for path in sorted((ROOT / "config/grafana/dashboards").glob("*.json"))
}
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_LIBRARIES = _CACHE / "trustcast/grafana/node_modules"
_FORMATS = {
    "sqlstring": lambda text: "'" + text.replace("'", "''").replace('"', '\\"') + "'",
    "doublequote": lambda text: '"' + text.replace('"', '\\"') + '"',
}
_NUMERIC = {"int2", "int4", "int8", "float4", "float8", "numeric"}


def fill(query, chosen):
    query = query.replace("$__interval", "1s").replace("$__rate_interval", "2m")
    return re.sub(r"\$\{(\w+):(\w+)\}", lambda m: _FORMATS[m[2]](chosen[m[1]]), query)


def reader(postgres, database_url):
    """Make Grafana's role as the manual says, and sign in with it."""
    script = "config/grafana/reader.sql"
    output(str(postgres.bin / "psql"), database_url, "-v", "password=it's-so", "-f", script)
    role = {"user": "trustcast_grafana", "password": "it's-so"}
    return psycopg.connect(database_url, autocommit=True, **role)


@dataclass
class Rendered:
    """One panel, for one choice of its dashboard's variables."""

    dashboard: str
    panel: dict
    chosen: dict
    message: str | None  # what stands in place of the chart
    fields: dict  # by display name: `type`, `config`, `values`, `texts`, `colours` and `links`

    def axis(self, name):
        """The ends of a field's axis: those that are set, or else those of its values."""
        field = self.fields[name]
        values = [value for value in field["values"] if value is not None]
        return field["config"].get("min", min(values)), field["config"].get("max", max(values))

    def __repr__(self):
        return f"{self.dashboard}: {self.panel['title']} {self.chosen}"


class Grafana:
    def __init__(self, prometheus, database):
        self.prometheus, self.database = prometheus, database

    def choices(self, dashboard):
        """Every combination that a reader can pick. A variable with no value is empty text."""
        found = [{}]
        for variable in DASHBOARDS[dashboard]["templating"]["list"]:
            if variable["type"] == "query":
                found = [
                    chosen | {variable["name"]: value}
                    for chosen in found
                    for value in self._values(variable, chosen) or [""]
                ]
        return found

    def render(self):
        """Every panel of every dashboard, for every choice."""
        if not _LIBRARIES.is_dir():
            pytest.skip("Grafana's libraries are not installed (tests/deployment/grafana/install)")
        cases = [
            (name.removeprefix("trustcast-"), panel, chosen)
            for name, dashboard in DASHBOARDS.items()
            for chosen in self.choices(name)
            for panel in dashboard["panels"]
            if panel["type"] != "row"
        ]
        now = self.prometheus.last_scrape()
        sent = [{"panel": panel, "frames": self._frames(panel, c, now)} for _, panel, c in cases]
        script, variables = "tests/deployment/grafana/render.js", {"NODE_PATH": str(_LIBRARIES)}
        text = output("node", script, input=json.dumps(sent, default=str), env=variables)
        return [
            Rendered(*case, each["message"], {field["name"]: field for field in each["fields"]})
            for case, each in zip(cases, json.loads(text), strict=True)
        ]

    def _values(self, variable, chosen):
        query = fill(variable["query"], chosen)
        if labels := re.fullmatch(r"label_values\((.*), (\w+)\)", query):
            return sorted({series[labels[2]] for series, _ in self.prometheus.query(labels[1])})
        return [value for (value,) in self.database.execute(query)]

    def _frames(self, panel, chosen, now):
        """An empty result is one frame with no fields, from either data source."""
        return [
            {"refId": target["refId"], "fields": fields}
            for target in panel["targets"]
            for fields in (
                self._table(fill(target["rawSql"], chosen))
                if "rawSql" in target
                else self._series(target, fill(target["expr"], chosen), now)
            )
            or [[]]
        ]

    def _table(self, query):
        cursor = self.database.execute(query)
        columns = list(zip(*cursor.fetchall(), strict=True))
        fields = [
            {
                "name": column.name,
                "type": "number" if column.type_display in _NUMERIC else "string",
                "values": values,
            }
            for column, values in zip(cursor.description, columns, strict=False)
        ]
        return [fields]

    def _series(self, target, query, now):
        """A frame for each series, whose legend is its display name."""
        path, times = "query_range", {"start": now - 30, "end": now, "step": 1}
        if target.get("instant"):
            path, times = "query", {"time": now}
        frames = []
        for series in self.prometheus.result(path, query, **times):
            labels, samples = series["metric"], series.get("values") or [series["value"]]
            seconds, values = zip(*samples, strict=True)
            legend = target["legendFormat"] or str(labels or query)
            for label, text in labels.items():
                legend = legend.replace(f"{{{{{label}}}}}", text)
            value = {"name": labels.get("__name__", "Value"), "type": "number", "values": values}
            frames.append(
                [
                    {"name": "Time", "type": "time", "values": [1000 * s for s in seconds]},
                    value | {"labels": labels, "config": {"displayNameFromDS": legend}},
                ]
            )
        return frames
