"""The two data sources, their queries, and the variables that a reader picks."""

import re
from dataclasses import dataclass
from typing import Self

from grafana_foundation_sdk.builders import dashboard, prometheus
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import VariableOption, VariableRefresh

METRICS = DataSourceRef("prometheus", "${metrics}")
STORE = DataSourceRef("grafana-postgresql-datasource", "${store}")


def promql(expression: str, legend: str = "", *, instant: bool = False) -> prometheus.Dataquery:
    query = prometheus.Dataquery().expr(expression).legend_format(legend)
    return query.instant() if instant else query.range()


@dataclass
class Sql(Dataquery, Builder[Dataquery]):
    """A PostgreSQL query, for which the SDK has no builder."""

    text: str
    name: str = "A"

    def ref_id(self, name: str) -> Self:
        self.name = name
        return self

    def build(self) -> Self:
        return self

    def to_json(self) -> dict[str, object]:
        editing = {"editorMode": "code", "rawQuery": True}
        return {
            "refId": self.name,
            "rawSql": re.sub(r"\s*\n\s*", "\n", self.text.strip()),
            "format": "table",
            **editing,
        }


def label_is(*variables: str) -> str:
    """PromQL matchers for labels that are named like variables."""
    return ", ".join(f"{name}=${{{name}:doublequote}}" for name in variables)


def column_is(*variables: str) -> str:
    """The same in SQL. Grafana puts a backslash before a double quote, which PostgreSQL keeps."""
    return " AND ".join(
        f"""{name} = replace(${{{name}:sqlstring}}, '\\"', '"')""" for name in variables
    )


def source_choice(source: DataSourceRef) -> dashboard.DatasourceVariable:
    name = str(source.uid).strip("${}")
    provisioned = VariableOption(text=f"Trustcast {name}", value=f"trustcast-{name}")
    variable = dashboard.DatasourceVariable(name).label(name.capitalize())
    return variable.type(str(source.type_val)).current(provisioned)


def choice(name: str, label: str, source: DataSourceRef, query: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(name).label(label).datasource(source).query(query)
    return variable.refresh(VariableRefresh.ON_DASHBOARD_LOAD).allow_custom_value(False)


def every(variable: dashboard.QueryVariable) -> dashboard.QueryVariable:
    """Let a variable take all its values, so that a panel or a row can repeat over them."""
    everything = VariableOption(text=["All"], value=["$__all"])
    return variable.multi(True).include_all(True).current(everything)
