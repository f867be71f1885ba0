"""The alerts that managers have acknowledged or muted, with their comments."""

from grafana_foundation_sdk.builders import table

from config.grafana.source.panels import Panel, panel, style, transform
from config.grafana.source.queries import promql

_ALERT = "program, course, year, model, kind, scope"
_TITLES = {
    "about": "About", "kind": "Alert", "scope": "Scope", "state": "State", "comment": "Comment",
}  # fmt: skip


def answers(selector: str = "") -> Panel:
    """`selector` narrows them by their labels."""
    acknowledged = f"max by ({_ALERT}, comment) (trustcast_alert_acknowledged{{{selector}}})"
    muted = f"max by ({_ALERT}, until) (trustcast_alert_muted == 1)"
    with_mute = f"{acknowledged} * on ({_ALERT}) group_left (until) {muted}"
    either = (
        f'label_replace({with_mute}, "state", "Muted until $1", "until", "(.*)") or on ({_ALERT}) '
        f'label_replace({acknowledged}, "state", "Acknowledged", "", "")'
    )
    named = f'label_join({either}, "about", " ", "program", "course", "year", "model")'
    query = promql(f"max by ({', '.join(_TITLES)}) ({named})", instant=True)
    description = (
        "Alerts that still fire, and that a manager has answered on Trustcast's page Alerts. "
        "Their predictions stay in doubt. Learners' names are masked in comments."
    )
    order = {name: place for place, name in enumerate(_TITLES)}
    wrapped = style(custom_wrapText=True, custom_cellOptions={"type": "auto", "wrapText": True})
    return (
        panel(table.Panel, "Acknowledged and muted alerts", description, [query], 24)
        .no_value("No alert is acknowledged or muted.")
        .height(7)
        .with_transformation(transform("labelsToFields"))
        .with_transformation(transform("merge"))
        .with_transformation(transform("filterFieldsByName", include={"names": list(_TITLES)}))
        .with_transformation(transform("organize", indexByName=order, renameByName=_TITLES))
        .override_by_regexp("(Alert|Scope)", style(custom_width=120))
        .override_by_regexp("(About|State)", style(custom_width=220))
        .override_by_name("Comment", wrapped)
    )
