"""A school's own models beside ours, in one course, from Prometheus alone."""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import VariableSort

from config.grafana.source.course import SERIES, YEAR, latest, weekly
from config.grafana.source.panels import LEVEL, Panel, board, with_guides, with_interval
from config.grafana.source.queries import METRICS, choice, every, label_is, promql, source_choice

MODEL = f"{YEAR}, {label_is('model')}"
EMPTY = "No outside model has predictions for this course in this period."
ESTIMATE = "This is Trustcast's estimate, which favours its own model: rank by realised figures."
WITHHELD = "trustcast_model_withheld"


def one(metric: str, labels: str) -> str:
    return f"max({latest(f'trustcast_model_{metric}{{{labels}}}')})"


def withheld(labels: str) -> str:
    return f"{WITHHELD}{{{labels}}}"


def agreement() -> Panel:
    queries = [
        promql(one("agreement", MODEL), "Agreement"),
        promql(one("agreement_bound", MODEL), "Alert below"),
    ]
    chart = weekly(
        "$model: agreement with what Trustcast knows",
        "1 is full agreement, and 0 is chance. An alert fires when it is clearly under the line.",
        queries,
        withheld(f'{MODEL}, scope="overall", view="live", figure="level"'),
        EMPTY,
    )
    return with_guides(chart).decimals(2).span(12)


def coverage() -> Panel:
    chart = weekly(
        "$model: learners predicted",
        "The share of the week's learners for whom the model sent a prediction.",
        [promql(one("coverage", MODEL), "Predicted")],
        withheld(f'{MODEL}, figure="coverage"'),
        EMPTY,
    )
    return chart.unit("percentunit").min(0).max(1).span(12)


def accuracy() -> Panel:
    labels = f'{YEAR}, scope="overall", view="live"'
    chart = weekly(
        "Every model: estimated accuracy",
        ESTIMATE,
        [
            promql(
                f"max by (model) ({latest(f'trustcast_model_accuracy{{{labels}}}')})", "{{model}}"
            )
        ],
        withheld(f'{labels}, figure="accuracy"'),
        EMPTY,
    )
    return chart.unit("percentunit").min(0).max(1)


def levels() -> Panel:
    labels = f'{MODEL}, {label_is("scope")}, view="live"'
    queries = [
        promql(one(metric.removeprefix("trustcast_"), labels), name)
        for name, metric in SERIES.items()
        if name != "Expected"
    ]
    description = f"{ESTIMATE} The band is a 90% interval. {LEVEL}"
    marker = withheld(f'{labels}, figure="level"')
    chart = weekly("$scope: estimated level of $model", description, queries, marker, EMPTY)
    chart = with_interval(chart, "Level").min(0).max(1).decimals(2)
    return chart.repeat("scope").repeat_direction("h").max_per_row(3)


def build() -> dashboard.Dashboard:
    # Only outside models have this series, whatever is withheld.
    outside = "trustcast_model_alert_firing"
    courses = choice("course", "Course", METRICS, f"label_values({outside}, course)")
    years = choice(
        "year", "Year", METRICS, f"label_values({outside}{{{label_is('course')}}}, year)"
    )
    models = choice("model", "Model", METRICS, f"label_values({outside}{{{YEAR}}}, model)")
    either = f'__name__=~"trustcast_model_trust_level|{WITHHELD}"'
    classes = f'label_values({{{either}, {MODEL}, scope!~"overall|global"}}, scope)'
    return (
        board("models", "Own models", "How far a school's own models can be trusted, beside ours.")
        .time("now-90d", "now")
        .with_variable(source_choice(METRICS))
        .with_variable(courses.sort(VariableSort.ALPHABETICAL_ASC))
        .with_variable(years.sort(VariableSort.ALPHABETICAL_DESC))
        .with_variable(models.sort(VariableSort.ALPHABETICAL_ASC))
        .with_variable(every(choice("scope", "Class", METRICS, classes)))
        .with_panel(agreement())
        .with_panel(coverage())
        .with_panel(accuracy())
        .with_panel(levels())
    )
