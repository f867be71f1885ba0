"""One course's class levels over time, from Prometheus alone."""

from typing import Any

from grafana_foundation_sdk.builders import dashboard, timeseries
from grafana_foundation_sdk.models.common import LineInterpolation
from grafana_foundation_sdk.models.dashboard import VariableSort

from config.grafana.source.answers import answers
from config.grafana.source.panels import (
    LEVEL,
    RISKS,
    SMALL_NUMBERS,
    WITHHELD,
    Panel,
    board,
    panel,
    when_empty,
    with_class_colours,
    with_guides,
    with_interval,
    with_withheld,
)
from config.grafana.source.queries import METRICS, choice, every, label_is, promql, source_choice

YEAR = label_is("course", "year")
SERIES = {
    "Level": "trustcast_trust_level",
    "At least": "trustcast_trust_level_low",
    "At most": "trustcast_trust_level_high",
    "Expected": "trustcast_trust_expected_level",
}
EMPTY = {
    "live": "No week of this course was published in this period.",
    "revised": "Predictions are checked from the second published week on.",
}


def latest(selector: str) -> str:
    """Grafana ends a chart at a whole step, hours ago: look a step ahead to reach the present."""
    return f"last_over_time({selector}[$__rate_interval] offset -$__interval)"


def weekly(title: str, description: str, queries: list[Any], withheld: str, empty: str) -> Panel:
    """Values that change once a week. `withheld` selects the series that say they are."""
    shading = promql(f"max({latest(withheld)})", WITHHELD)
    description = f"{description} {SMALL_NUMBERS}"
    chart = panel(timeseries.Panel, title, description, [*queries, shading], 24)
    return when_empty(with_withheld(chart), empty).line_interpolation(LineInterpolation.STEP_AFTER)


def levels(view: str, title: str, description: str, series: dict[str, str]) -> Panel:
    labels = f'{YEAR}, {label_is("scope")}, view="{view}"'
    queries = [
        promql(f"max({latest(f'{metric}{{{labels}}}')})", name) for name, metric in series.items()
    ]
    withheld = f'trustcast_withheld{{{labels}, figure="level"}}'
    chart = weekly(f"$scope: {title}", f"{description} {LEVEL}", queries, withheld, EMPTY[view])
    return (
        with_guides(with_interval(chart, "Level"))
        .min(0)
        .max(1)
        .decimals(2)
        .repeat("scope")
        .repeat_direction("h")
        .max_per_row(3)
    )


def risk_count(risk: str) -> Panel:
    labels, (title, description) = f'{YEAR}, scope="{risk}", view="live"', RISKS[risk]
    queries = [
        promql(f"max({latest(f'trustcast_risk_learners{end}{{{labels}}}')})", name)
        for name, end in (("Expected", ""), ("At least", "_low"), ("At most", "_high"))
    ]
    withheld = f'trustcast_risk_withheld{{{labels}, figure="learners"}}'
    description += " The band is a 90% interval."
    chart = weekly(title, description, queries, withheld, EMPTY["live"])
    return with_interval(chart, "Expected").min(0).decimals(0).span(12)


def build() -> dashboard.Dashboard:
    courses = choice("course", "Course", METRICS, "label_values(trustcast_trust_week, course)")
    of_course = f"trustcast_trust_week{{{label_is('course')}}}"
    years = choice("year", "Year", METRICS, f"label_values({of_course}, year)")
    # Every class has this series, even one whose figures are withheld.
    classes = f'trustcast_alert_firing{{{YEAR}, kind="trust_drop", scope!="overall"}}'
    revised = levels(
        "revised",
        "recent predictions, checked by later marks",
        "An alert fires when this falls under the dotted line. The band is a 90% interval.",
        SERIES | {"Alert below": "trustcast_trust_alert_bound"},
    )
    live = levels(
        "live",
        "this week's predictions",
        "The model's own estimate, which hardly notices bad data. The band is a 90% interval.",
        SERIES,
    )
    headcount = latest(f"trustcast_learners{{{YEAR}}}")
    learners = weekly(
        "Learners by predicted class",
        "How many learners are heading for each class.",
        [promql(f"max by (class) ({headcount})", "{{class}}")],
        f'trustcast_withheld{{{YEAR}, figure="learners"}}',
        EMPTY["live"],
    )
    return (
        board("course", "Course", "How trust in one running course has moved.")
        .time("now-90d", "now")
        .with_variable(source_choice(METRICS))
        .with_variable(courses.sort(VariableSort.ALPHABETICAL_ASC))
        .with_variable(years.sort(VariableSort.ALPHABETICAL_DESC))
        .with_variable(every(choice("scope", "Class", METRICS, f"label_values({classes}, scope)")))
        .with_panel(revised)
        .with_panel(live)
        .with_panel(with_class_colours(learners).min(0).decimals(0))
        .with_panel(risk_count("not_pass"))
        .with_panel(risk_count("leave"))
        .with_panel(answers(YEAR))
    )
