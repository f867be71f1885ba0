"""The look that the dashboards share."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard
from grafana_foundation_sdk.models.common import (
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    TooltipDisplayMode,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardLinkType,
    DataTransformerConfig,
    DynamicConfigValue,
    Threshold,
    ThresholdsMode,
)

from config.grafana.source.queries import METRICS, STORE, Sql
from service.presentation.palette import GREY, looks
from trustcast.course.grading import Grading
from trustcast.limits import MIN_CELL_SIZE

# The SDK's panel builders share their methods, but no base class.
Panel = Any
COLOURS = {name: look.colour for name, look in looks(Grading.usual().classes).items()}
GOOD, DOUBTFUL, BAD = COLOURS.values()
LEVEL = (
    "The level of a class is the probability that the predictions give to it, on average, for "
    "the learners who end in it: 1 is perfect. It is low early in a year, so read it against "
    "what is expected."
)
SMALL_NUMBERS = (
    f"A figure about fewer than {MIN_CELL_SIZE} learners is withheld, as is one that would give "
    "it away."
)
RISKS = {  # the title and the description of each risk's count
    "not_pass": ("How many will not pass?", "Of each week's learners, those who fail or withdraw."),
    "leave": ("How many will leave?", "Of each week's learners, those who withdraw in four weeks."),
}
WITHHELD = "Withheld"  # the name of a series that is 1 where a figure is withheld


def board(name: str, title: str, description: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("Trustcast").type(DashboardLinkType.DASHBOARDS)
    return (
        dashboard.Dashboard(title)
        .uid(f"trustcast-{name}")
        .description(description)
        .tags(["trustcast"])
        .link(others.tags(["trustcast"]))
        .readonly()
    )


def panel(
    kind: type[Panel], title: str, description: str, queries: Sequence[Any], span: int = 12
) -> Panel:
    named = [query.ref_id(name) for query, name in zip(queries, ascii_uppercase, strict=False)]
    source = STORE if isinstance(queries[0], Sql) else METRICS
    return kind().title(title).description(description).datasource(source).targets(named).span(span)


def with_legend(chart: Panel) -> Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.NONE)
    return chart.legend(legend.display_mode(LegendDisplayMode.LIST)).tooltip(tooltip)


def style(**properties: object) -> list[DynamicConfigValue]:
    """An override's properties; `custom_x` stands for Grafana's `custom.x`."""
    return [DynamicConfigValue(key.replace("_", "."), value) for key, value in properties.items()]


def fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def steps(lowest: str, *rises: tuple[float, str]) -> dashboard.ThresholdsConfig:
    """A colour for the lowest values, and one from each further value upwards."""
    levels = [Threshold(None, lowest), *(Threshold(value, colour) for value, colour in rises)]
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(levels)


def transform(name: str, **options: object) -> DataTransformerConfig:
    return DataTransformerConfig(name, options=options)


def when_empty(chart: Panel, sentence: str) -> Panel:
    """Grafana shows the default `noValue` for an empty result, and a field's own for a null."""
    return chart.no_value(sentence).override_by_field_type("number", style(noValue="–"))


def with_withheld(chart: Panel) -> Panel:
    """Shade the chart's whole height where the series WITHHELD has a value."""
    shading = style(
        color=fixed(GREY.colour),
        min=0,
        max=1,
        mappings=[{"type": "value", "options": {"1": {"text": "too few learners"}}}],
        custom_axisPlacement="hidden",
        custom_lineWidth=0,
        custom_fillOpacity=20,
    )
    return chart.override_by_name(WITHHELD, shading)


def with_interval(chart: Panel, line: str) -> Panel:
    """Draw `line` in a band from the series "At least" to "At most"."""
    unlisted = {"legend": True, "tooltip": False, "viz": False}
    edge = style(
        color=fixed(GREY.colour),
        custom_lineWidth=0,
        custom_showPoints="never",
        custom_hideFrom=unlisted,
    )
    band = style(custom_fillBelowTo="At least", custom_fillOpacity=25)
    return (
        with_legend(chart)
        .override_by_name(line, style(color=fixed("text"), custom_lineWidth=2))
        .override_by_name("At least", edge)
        .override_by_name("At most", edge + band)
    )


def with_guides(chart: Panel) -> Panel:
    """Draw the series "Expected" and "Alert below" as broken lines."""
    guides = {"Expected": (GREY.colour, "dash", [8, 6]), "Alert below": (BAD, "dot", [0, 6])}
    for name, (colour, fill, dash) in guides.items():
        line = {"fill": fill, "dash": dash}
        look = style(color=fixed(colour), custom_lineStyle=line, custom_showPoints="never")
        chart.override_by_name(name, look)
    return chart


def with_class_colours(chart: Panel) -> Panel:
    for name, colour in COLOURS.items():
        chart.override_by_name(name, style(color=fixed(colour)))
    return with_legend(chart)
