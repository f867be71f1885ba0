"""Is everything arriving, and did the weekly runs happen?"""

from grafana_foundation_sdk.builders import common, dashboard, stat, timeseries

from config.grafana.source.panels import (
    BAD,
    DOUBTFUL,
    Panel,
    board,
    panel,
    steps,
    when_empty,
    with_legend,
)
from config.grafana.source.queries import METRICS, promql, source_choice

YEARS = "{{course}} {{year}}"


def figure(
    title: str, description: str, expression: str, colour: str, threshold: float = 1
) -> Panel:
    """A present value, which takes a colour from `threshold` upwards."""
    return (
        panel(stat.Panel, title, description, [promql(expression, instant=True)], 4)
        .height(4)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(steps("text", (threshold, colour)))
        .no_value("–")
    )


def history(
    title: str,
    description: str,
    expression: str,
    legend: str,
    unit: str,
    empty: str = "Prometheus has nothing from Trustcast in this period.",
) -> Panel:
    chart = panel(timeseries.Panel, title, description, [promql(expression, legend)], 8)
    return when_empty(with_legend(chart), empty).unit(unit).min(0)


def figures() -> list[Panel]:
    return [
        figure(
            "Replicas down",
            "Web replicas that Prometheus cannot reach.",
            'sum(1 - up{job="trustcast"})',
            BAD,
        ),
        figure(
            "Failing runs",
            "Courses whose weekly run fails. `trustcast status` says why.",
            "sum(max by (course, year) (trustcast_run_failed))",
            BAD,
        ),
        figure(
            "Longest wait for a run",
            "The longest that a weekly run has been due.",
            "max(trustcast_run_overdue_seconds)",
            BAD,
            7200,
        ).unit("s"),
        figure(
            "Events of unknown courses",
            "They are kept, and count once their course is announced.",
            "max(trustcast_waiting_events)",
            DOUBTFUL,
        ),
        figure(
            "Messages lost",
            "Kafka deleted them before they were read, since the store began.",
            "sum(max by (topic, partition) (trustcast_offsets_lost_total))",
            BAD,
        ),
        figure(
            "Oldest unsent e-mail",
            "It is tried again until the mail server takes it.",
            "max(trustcast_outbox_age_seconds)",
            BAD,
            1800,
        ).unit("s"),
        *(each.span(8).no_value("Not connected") for each in sync_figures()),
    ]


def sync_figures() -> list[Panel]:
    return [
        figure(
            "Last sync with Moodle",
            "How long ago it began. Weekly runs wait for a sync made after their week ended.",
            "time() - max(trustcast_sync_last_success_timestamp_seconds)",
            BAD,
            7200,
        ).unit("s"),
        figure(
            "Failing or stale syncs",
            "1 while Moodle is not being read. `trustcast status` says why.",
            'max({__name__=~"trustcast_sync_(failed|stale)"})',
            BAD,
        ),
        figure(
            "Moodle courses to look at",
            "They cannot be read whole, or their totals differ from Moodle's.",
            'sum(max by (state) (trustcast_sync_courses{state=~"problem|totals_differ"}))',
            DOUBTFUL,
        ),
    ]


def histories() -> list[Panel]:
    return [
        history(
            "Events a minute",
            "Stored, repeats of stored ones, ignored as irrelevant, or refused.",
            "60 * max by (result) (rate(trustcast_events_total[$__rate_interval]))",
            "{{result}}",
            "short",
        ),
        history(
            "Messages waiting in Kafka",
            "A weekly run starts once the messages from before it are read.",
            "max by (topic, partition) (trustcast_consumer_lag)",
            "{{topic}} {{partition}}",
            "short",
            "No Kafka topic was read in this period.",
        ),
        history(
            "Events in quarantine",
            "Refused events, which `trustcast quarantine` lists with the reason.",
            "max(trustcast_quarantine_events)",
            "Events",
            "short",
        ),
        history(
            "Slowest weekly runs",
            "How long the last run took, for the ten slowest courses.",
            "topk(10, max by (course, year) (trustcast_run_duration_seconds))",
            YEARS,
            "s",
            "No weekly run has been published.",
        ),
        history(
            "Late weekly runs",
            "How long a run has been due, for the ten courses that have waited longest.",
            "topk(10, max by (course, year) (trustcast_run_overdue_seconds))",
            YEARS,
            "s",
            "No course was running in this period.",
        ),
        history(
            "E-mails waiting to leave",
            "The outbox: alerts and sign-in links that the mail server has not taken yet.",
            "max(trustcast_outbox_pending)",
            "E-mails",
            "short",
        ),
    ]


def build() -> dashboard.Dashboard:
    built = board("operations", "Operations", "Is everything arriving, and did the runs happen?")
    for each in (*figures(), *histories()):
        built.with_panel(each)
    return built.time("now-24h", "now").refresh("1m").with_variable(source_choice(METRICS))
