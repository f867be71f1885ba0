"""One year of one course, week by week, from PostgreSQL's views of aggregates."""

from grafana_foundation_sdk.builders import barchart, dashboard, table, trend
from grafana_foundation_sdk.models.common import StackingMode

from config.grafana.source.panels import (
    BAD,
    LEVEL,
    RISKS,
    SMALL_NUMBERS,
    WITHHELD,
    Panel,
    board,
    fixed,
    panel,
    style,
    transform,
    when_empty,
    with_class_colours,
    with_guides,
    with_interval,
    with_legend,
    with_withheld,
)
from config.grafana.source.queries import STORE, Sql, choice, column_is, every, source_choice
from service.presentation.palette import GREY

YEAR, CLASS = column_is("course", "year"), column_is("course", "year", "scope")
PLACEHOLDER = "(placeholder)"
NO_WEEK = "No week has been published yet."
VIEWS = {
    "live": (
        "As estimated that week",
        "The model's own estimate, made with the predictions. The band is a 90% interval.",
        NO_WEEK,
    ),
    "revised": (
        "Checked by later marks",
        "Each week, seen with all the marks that came since. The band is a 90% interval, and the "
        "dotted line is the bound that alerts used when they judged that week.",
        "Predictions are checked from the second published week on.",
    ),
    "realised": (
        "As it turned out",
        "Each week against final results, once the year has closed.",
        "This is known once the year has closed.",
    ),
}
# The realised view once there is one, and the live one until then.
BEST_VIEW = f"""view = (SELECT max(view) FROM dashboard_trust WHERE {YEAR} AND view <> 'revised')"""
FOUND = {"Found": "accuracy", "At least": "accuracy_low", "At most": "accuracy_high"}
BANDS = {
    90: ("90% or more", "#3f007d"),
    70: ("70% to 90%", "#6a51a3"),
    50: ("50% to 70%", "#9e9ac8"),
    0: ("Under 50%", "#dadaeb"),
}


def by_week(title: str, description: str, query: str, empty: str, span: int = 8) -> Panel:
    """A line for each series of a query that gives rows of (week, series, value, position).

    The data source drops the columns of an empty result, and a trend panel then reports a missing
    x field. So each result has a placeholder row. Once that is removed, an empty result still has
    its x field, and the panel shows the sentence `empty`.
    """
    sql = f"""
        SELECT week, series, value::float8
        FROM ({query} UNION ALL SELECT 0, '{PLACEHOLDER}', 0, 0)
             AS cells (week, series, value, position)
        WHERE value IS NOT NULL ORDER BY week, position
    """
    matrix = {"rowField": "week", "columnField": "series", "valueField": "value"}
    week_zero = {"fieldName": "Week", "config": {"id": "equal", "options": {"value": 0}}}
    names = {"renameByName": {"week\\series": "Week"}, "excludeByName": {PLACEHOLDER: True}}
    chart = panel(trend.Panel, title, f"{description} {SMALL_NUMBERS}", [Sql(sql)], span)
    return (
        when_empty(with_legend(chart), empty)
        .with_transformation(transform("groupingToMatrix", **matrix, emptyValue="null"))
        .with_transformation(transform("organize", **names))
        .with_transformation(
            transform("filterByValue", type="exclude", match="any", filters=[week_zero])
        )
        .override_by_name("Week", style(decimals=0, custom_axisLabel="Week"))
    )


def with_y_axis(chart: Panel, **properties: object) -> Panel:
    """A trend panel's defaults would also apply to its x field."""
    return with_withheld(chart.override_by_regexp("/^(?!Week$)/", style(min=0, **properties)))


def figures(source: str, where: str, flag: str, series: dict[str, str]) -> str:
    """A query for `by_week`. `series` gives each line's column, and `flag` withholds them."""
    columns = series | {WITHHELD: f"CASE WHEN {flag} THEN 1 END"}
    cells = ", ".join(
        f"('{name}', {column}, {n})" for n, (name, column) in enumerate(columns.items())
    )
    return f"""
        SELECT week, cell.* FROM {source}, LATERAL (VALUES {cells}) AS cell
        WHERE {where}
    """


def of_class(view: str, flag: str, series: dict[str, str]) -> str:
    return figures("dashboard_trust", f"{CLASS} AND {view}", flag, series)


def level(view: str) -> Panel:
    title, description, empty = VIEWS[view]
    series = {"Level": "level", "At least": "level_low", "At most": "level_high"}
    series |= {"Expected": "expected_level", "Alert below": "alert_bound"}
    query = of_class(f"view = '{view}'", "level_withheld", series)
    chart = with_y_axis(by_week(title, f"{description} {LEVEL}", query, empty), max=1, decimals=2)
    return with_guides(with_interval(chart, "Level"))


def share(title: str, series: dict[str, str], empty: str) -> Panel:
    query = of_class(BEST_VIEW, "accuracy_withheld", series)
    chart = by_week(title, "Estimated until the year has closed.", query, empty)
    chart = with_y_axis(chart, max=1, unit="percentunit", decimals=0)
    return with_interval(chart, next(iter(series)))


def recall() -> Panel:
    return share("Of those who end in this class, how many are found?", FOUND, NO_WEEK)


def precision() -> Panel:
    title = "Of those predicted in this class, how many end in it?"
    empty = "This is given for one class at a time, once someone is predicted in it."
    return share(title, {"Right": "precision"}, empty)


def over_earlier_years() -> Panel:
    query = f"""
        SELECT week, year, level, rank() OVER (ORDER BY starts_at DESC)
        FROM dashboard_trust JOIN dashboard_years USING (course, year)
        WHERE {column_is("course", "scope")} AND view = 'live'
          AND ({column_is("year")}
               OR starts_at < (SELECT starts_at FROM dashboard_years WHERE {YEAR}))
        UNION ALL {of_class("view = 'live'", "level_withheld", {})}
    """
    description = (
        "The level as estimated each week. `trustcast replay --save` adds a year that was over "
        "before Trustcast came."
    )
    chart = by_week("This year over earlier ones", description, query, NO_WEEK)
    return with_y_axis(chart, max=1, decimals=2)


def learners() -> Panel:
    query = f"""
        SELECT week, predicted, learners, position FROM dashboard_classes WHERE {YEAR}
        UNION ALL SELECT week, '{WITHHELD}', 1, max(position) FROM dashboard_classes
        WHERE {YEAR} AND learners IS NULL GROUP BY week
    """
    description = "How many learners were heading for each class."
    chart = by_week("Learners by predicted class", description, query, NO_WEEK, 12)
    return with_class_colours(with_y_axis(chart, decimals=0))


def predictions() -> Panel:
    columns = ", ".join(
        f'sum(learners) FILTER (WHERE trust_from = {start}) AS "{name}"'
        for start, (name, _) in BANDS.items()
    )
    query = f"""
        SELECT week::text AS "Week", {columns},
               nullif(total - coalesce(sum(learners), 0), 0) AS "{WITHHELD}"
        FROM dashboard_predictions WHERE {YEAR} AND total IS NOT NULL
        GROUP BY week, total ORDER BY week
    """
    description = f"Each week's predictions, by their chance of being right. {SMALL_NUMBERS}"
    chart = panel(barchart.Panel, "How sure were the predictions?", description, [Sql(query)])
    for name, colour in (*BANDS.values(), (WITHHELD, GREY.colour)):
        chart.override_by_name(name, style(color=fixed(colour)))
    empty = "No week has been published, or each is withheld: too few learners."
    chart = when_empty(with_legend(chart), empty)
    return chart.x_field("Week").stacking(StackingMode.NORMAL).min(0).decimals(0)


def risk_series(risk: str, view: str, flag: str, series: dict[str, str]) -> str:
    where = f"{YEAR} AND scope = '{risk}' AND {view}"
    return figures("dashboard_risks", where, flag, series)


def risk_count(risk: str, title: str, description: str) -> Panel:
    expected = {"Expected": "learners", "At least": "learners_low", "At most": "learners_high"}
    live = risk_series(risk, "view = 'live'", "count_withheld", expected)
    realised = risk_series(risk, "view = 'realised'", "count_withheld", {"In fact": "learners"})
    query = f"SELECT DISTINCT ON (1, 2) * FROM ({live} UNION ALL {realised}) AS both_views"
    chart = by_week(title, f"{description} The band is a 90% interval.", query, NO_WEEK)
    chart.override_by_name("In fact", style(color=fixed(BAD), custom_lineWidth=2))
    return with_interval(with_y_axis(chart, decimals=0), "Expected")


def not_passing_found() -> Panel:
    view = f"""view = (
        SELECT max(view) FROM dashboard_risks
        WHERE {YEAR} AND scope = 'not_pass' AND view <> 'revised'
    )"""
    query = risk_series("not_pass", view, "accuracy_withheld", FOUND)
    title = "Of those who do not pass, how many are flagged?"
    description = "Flagged is a risk of one half or more. Estimated until the year has closed."
    chart = by_week(title, description, query, NO_WEEK)
    return with_interval(with_y_axis(chart, max=1, unit="percentunit", decimals=0), "Found")


def alerts() -> Panel:
    query = f"""
        SELECT week AS "Week", replace(kind, '_', ' ') AS "Alert", scope AS "About",
               state AS "State", message AS "What happened"
        FROM dashboard_alerts WHERE {YEAR} ORDER BY week DESC
    """
    listed = panel(table.Panel, "Alerts", "Each start and end of an alert.", [Sql(query)], 24)
    wrapped = style(custom_wrapText=True, custom_cellOptions={"type": "auto", "wrapText": True})
    return (
        listed.height(7)
        .no_value("No alert has fired in this year.")
        .override_by_regexp("(Week|Alert|About|State)", style(custom_width=120))
        .override_by_name("What happened", wrapped)
    )


def build() -> dashboard.Dashboard:
    courses = "SELECT DISTINCT course FROM dashboard_years ORDER BY course"
    years = f"SELECT year FROM dashboard_years WHERE {column_is('course')} ORDER BY starts_at DESC"
    classes = (
        f"SELECT scope FROM dashboard_trust WHERE {YEAR} AND scope <> 'global'"
        " GROUP BY scope ORDER BY max(position) DESC"
    )
    built = (
        board("school-year", "School year", "One year of one course, week by week.")
        .timepicker(dashboard.TimePicker().hidden(True))
        .with_variable(source_choice(STORE))
        .with_variable(choice("course", "Course", STORE, courses))
        .with_variable(choice("year", "Year", STORE, years))
        .with_variable(every(choice("scope", "Class", STORE, classes)))
        .with_panel(learners())
        .with_panel(predictions())
        .with_panel(risk_count("not_pass", *RISKS["not_pass"]))
        .with_panel(not_passing_found())
        .with_panel(risk_count("leave", *RISKS["leave"]))
        .with_panel(alerts())
        .with_row(dashboard.Row("$scope").repeat("scope"))
    )
    for chart in (*map(level, VIEWS), recall(), precision(), over_earlier_years()):
        built.with_panel(chart)
    return built
