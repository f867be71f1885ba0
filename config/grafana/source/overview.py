"""Every program in one table, and every running course in another, worst first."""

from grafana_foundation_sdk.builders import dashboard, table, timeseries
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from config.grafana.source.answers import answers
from config.grafana.source.panels import (
    BAD,
    DOUBTFUL,
    LEVEL,
    SMALL_NUMBERS,
    Panel,
    board,
    panel,
    steps,
    style,
    transform,
    when_empty,
    with_legend,
)
from config.grafana.source.queries import METRICS, promql, source_choice
from trustcast.results.contacts import CALL_OUTCOMES

CLOSED = 'trustcast_trust_week{view="realised"}'
LINK = (
    "/d/trustcast-course?var-course=${__data.fields.course:percentencode}"
    "&var-year=${__data.fields.year:percentencode}&${metrics:queryparam}"
)


def of_classes(*expressions: str) -> str:
    """The first that has a value: in the view that alerts judge, or else in the live one."""
    classes = 'scope!="overall", scope!="global"'
    return " or ".join(
        f"max by (course, year, scope) ({expression})".replace(
            "LABELS", f'view="{view}", {classes}'
        )
        for view in ("revised", "live")
        for expression in expressions
    )


def of_course(metric: str) -> str:
    return f"max by (course, year) ({metric})"


def expected(risk: str) -> str:
    labels = f'scope="{risk}", view="live"'
    withheld = f'NaN * trustcast_risk_withheld{{{labels}, figure="learners"}}'
    return f"{of_course(f'trustcast_risk_learners{{{labels}}}')} or {of_course(withheld)}"


GAP = "trustcast_trust_level{LABELS} - trustcast_trust_expected_level{LABELS}"
# NaN stands for a withheld figure, and the table shows it as that word.
NAN_AS_WITHHELD = {
    "type": "special",
    "options": {"match": "nan", "result": {"text": "withheld", "color": "transparent"}},
}
YES_OR_NO = {"type": "value", "options": {"0": {"text": "no"}, "1": {"text": "yes"}}}
LEVEL_WITHHELD = 'NaN * trustcast_withheld{LABELS, figure="level"}'
COUNT_WITHHELD = of_course('NaN * trustcast_withheld{figure="learners"}')
ALERTS = "sum by (course, year) (max by (course, year, kind, scope) (trustcast_alert_firing))"
LATE = of_course("trustcast_run_overdue_seconds")
ZERO = f"0 * {LATE}"
# Alerts first, then runs that are over two hours late, then the class furthest below expectation.
RANK = (
    f"100 * ({ALERTS} or {ZERO}) + 10 * ({LATE} > bool 7200)"
    f" - (min by (course, year) ({of_classes(GAP)}) or {ZERO})"
)
COLUMNS = {
    "Rank": RANK,
    "Alerts": f"{ALERTS} or {ZERO}",
    "Learners at risk": f"{of_course('trustcast_learners_at_risk')} or {COUNT_WITHHELD}",
    "In doubt": of_course('trustcast_trust_in_doubt{view="live"}'),
    "Expected not to pass": expected("not_pass"),
    "Expected to leave": expected("leave"),
    "Level: $1": of_classes("trustcast_trust_level{LABELS}", LEVEL_WITHHELD),
    "Against expected: $1": of_classes(GAP, LEVEL_WITHHELD),
    "Last run": f"time() - {of_course('trustcast_last_run_timestamp_seconds')}",
    "Run late by": LATE,
}


def courses() -> Panel:
    """Each series is labelled with its column's title; Grafana joins them by course and year."""
    queries = [
        promql(
            f'label_replace(({expression}) unless on (course, year) {CLOSED}, "column", "{title}",'
            ' "scope", "(.*)")',
            instant=True,
        )
        for title, expression in COLUMNS.items()
    ]
    description = (
        "Courses with an alert come first, then those with a late run, then those furthest below "
        f"what is expected. Do not rely on the figures of one that is in doubt. "
        f"Click a course for its history. {LEVEL} {SMALL_NUMBERS}"
    )
    title = "Can teachers rely on this week's predictions?"
    return (
        when_empty(panel(table.Panel, title, description, queries, 24), "No course is running.")
        .height(20)
        .with_transformation(
            transform(
                "labelsToFields", keepLabels=["course", "year", "column"], valueLabel="column"
            )
        )
        .with_transformation(transform("filterFieldsByName", exclude={"names": ["Time"]}))
        .with_transformation(transform("merge"))
        .with_transformation(transform("sortBy", sort=[{"field": "Rank", "desc": True}]))
        .with_transformation(transform("organize", excludeByName={"Rank": True}))
        .override_by_name("course", style(links=[{"title": "Trust over time", "url": LINK}]))
        .override_by_field_type("number", style(mappings=[NAN_AS_WITHHELD]))
        .override_by_name("Alerts", shaded(steps("transparent", (1, BAD))))
        .override_by_name(
            "In doubt", style(mappings=[YES_OR_NO]) + shaded(steps("transparent", (1, DOUBTFUL)))
        )
        .override_by_regexp("Expected .*", style(decimals=0))
        .override_by_regexp("Level: .*", style(decimals=2))
        .override_by_regexp(
            "Against expected: .*",
            # An empty cell takes the lowest step's colour, and no difference is under -1.
            style(decimals=2) + shaded(steps("transparent", (-1, DOUBTFUL), (-0.1, "transparent"))),
        )
        .override_by_name("Last run", style(unit="dtdurations"))
        .override_by_name(
            "Run late by", style(unit="s") + shaded(steps("transparent", (7200, DOUBTFUL)))
        )
    )


def of_program(metric: str, scope: str, figure: str, view: str = "live") -> str:
    labels = f'scope="{scope}", view="{view}"'
    withheld = f'NaN * trustcast_program_withheld{{{labels}, figure="{figure}"}}'
    return f"max by (program) (trustcast_program_{metric}{{{labels}}} or {withheld})"


def count_columns(title: str, risk: str) -> dict[str, str]:
    ends = {"": "size", ", at least": "size_low", ", at most": "size_high"}
    counts = {title + end: of_program(metric, risk, "count") for end, metric in ends.items()}
    withheld = f'NaN * trustcast_program_withheld{{scope="{risk}", view="live", figure="count"}}'
    change = f'max by (program) (trustcast_program_share_change{{scope="{risk}"}} or {withheld})'
    return counts | {f"{title}, trend": change}


PROGRAM_COLUMNS = {
    "Alert": "max by (program) (trustcast_program_alert_firing)",
    "Courses": "max by (program) (trustcast_program_courses)",
    "Courses in doubt": "max by (program) (trustcast_program_courses_in_doubt)",
    "Learners": "max by (program) (trustcast_program_learners)",
    **count_columns("Not to pass", "not_pass"),
    **count_columns("To leave", "leave"),
    "Found: high risk": of_program("accuracy", "high_risk", "accuracy"),
    "Right: high risk": of_program("precision", "high_risk", "accuracy"),
    "Level: high risk": of_program("trust_level", "high_risk", "level"),
}


def by_program(
    title: str, description: str, columns: dict[str, str], empty: str, *labels: str
) -> Panel:
    """A table with a row for each program, and for each value of any further labels."""
    queries = [
        promql(f'label_replace({expression}, "column", "{name}", "", "")', instant=True)
        for name, expression in columns.items()
    ]
    chart = panel(table.Panel, title, f"{description} {SMALL_NUMBERS}", queries, 24)
    kept = ["program", *labels, "column"]
    return (
        when_empty(chart, empty)
        .height(7)
        .with_transformation(transform("labelsToFields", keepLabels=kept, valueLabel="column"))
        .with_transformation(transform("filterFieldsByName", exclude={"names": ["Time"]}))
        .with_transformation(transform("merge"))
        .override_by_field_type("number", style(mappings=[NAN_AS_WITHHELD], decimals=0))
        .override_by_regexp("(Found|Right).*", style(unit="percentunit"))
        .override_by_regexp("Level.*", style(decimals=2))
    )


def programs() -> Panel:
    description = (
        "A program's courses taken together, small ones included: how many learners are expected "
        "not to pass, and to leave within four weeks, with 90% ranges. A trend is the change in "
        "their share over four weeks, in points. Found is the share of those who end at high risk "
        "who are predicted there, and right the share of those predicted there who end there."
    )
    title, empty = "How is each program doing?", "No program has a published week."
    return (
        by_program(title, description, PROGRAM_COLUMNS, empty)
        .with_transformation(transform("sortBy", sort=[{"field": "Alert", "desc": True}]))
        .override_by_name("Alert", shaded(steps("transparent", (1, BAD))))
        .override_by_name("Courses in doubt", shaded(steps("transparent", (1, DOUBTFUL))))
        .override_by_regexp(".*, trend", style(unit="percentunit", decimals=1))
    )


def trend(risk: str, title: str) -> Panel:
    description = f"Of each program's learners, as predicted at the time. {SMALL_NUMBERS}"
    query = promql(f'max by (program) (trustcast_program_share{{scope="{risk}"}})', "{{program}}")
    chart = panel(timeseries.Panel, title, description, [query]).unit("percentunit").min(0)
    return with_legend(when_empty(chart, "No program has enough learners to show."))


def calls() -> Panel:
    def count(series: str, figure: str) -> str:
        withheld = f'NaN * trustcast_program_calls_withheld{{figure="{figure}"}}'
        return f"max by (program, period) (trustcast_program_{series} or {withheld})"

    columns = {"Listed": count("listed", "listed")} | {
        each.replace("_", " ").capitalize(): count(f'call_outcomes{{outcome="{each}"}}', each)
        for each in CALL_OUTCOMES
    }
    description = "Learners on tutors' lists of calls: this week's, and the year's earlier ones."
    title, empty = "How many on the lists were contacted?", "Nobody has been listed for a call."
    return by_program(title, description, columns, empty, "period")


STRATUM_COLUMNS = {  # each one's metric, and the figure that it is withheld with
    "Learners": ("learners", "total"),
    "Expected at the time": ("expected", "expected"),
    "Not to pass": ("size", "count"),
    "Not to pass, at least": ("size_low", "count"),
    "Not to pass, at most": ("size_high", "count"),
    "Found": ("accuracy", "accuracy"),
    "Right": ("precision", "accuracy"),
    "Level": ("trust_level", "count"),
}


def strata() -> Panel:
    columns = {
        title: f"max by (program, view, stratum) (trustcast_program_stratum_{metric}"
        f' or NaN * trustcast_program_stratum_withheld{{figure="{figure}"}})'
        for title, (metric, figure) in STRATUM_COLUMNS.items()
    }
    description = (
        "Trust in the risk of not passing: live for this week, revised for four weeks ago, and "
        "realised for the middle of a closed year. This does not show what calling achieves: the "
        "contacted differ from the others anyway, and a call that works makes a prediction look "
        "wrong."
    )
    title = "How far can predictions be trusted for the contacted, and for the others?"
    empty = "Nobody had been reached by the last run."
    return by_program(title, description, columns, empty, "view", "stratum")


def shaded(thresholds: dashboard.ThresholdsConfig) -> list[DynamicConfigValue]:
    return style(
        color={"mode": "thresholds"},
        thresholds=thresholds.build(),
        custom_cellOptions={"type": "color-background", "mode": "basic"},
    )


def build() -> dashboard.Dashboard:
    return (
        board("overview", "Program overview", "How each program and running course is doing.")
        .refresh("5m")
        .time("now-12w", "now")
        .with_variable(source_choice(METRICS))
        .with_panel(programs())
        .with_panel(trend("not_pass", "Is the share expected not to pass rising?"))
        .with_panel(trend("leave", "Is the share expected to leave rising?"))
        .with_panel(calls())
        .with_panel(strata())
        .with_panel(courses())
        .with_panel(answers())
    )
