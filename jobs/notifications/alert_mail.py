"""The e-mail for the alerts of one run."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2
from jinja2.loaders import split_template_path

from trustcast.alerts.wording import sentences, words
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.store.outbox import Mail
from trustcast.text import read as read_text

log = logging.getLogger(__name__)
BUILT_IN = Path(__file__).parent.with_name("alert_templates")


def compose(
    name: YearId,
    week: int,
    alerts: Sequence[Alert],
    options: CourseOptions,
    url: str,
    templates: Path | None = None,
) -> Mail:
    """One e-mail for alerts that start and stop. Files in `templates` replace the built-in ones."""
    language = options.language
    firing, resolved = (
        _template_values([alert for alert in alerts if alert.state == state], language)
        for state in ("firing", "resolved")
    )
    course, year = (quote(part, safe="") for part in name)
    context = name._asdict() | {
        "week": week,
        "link": f"{url.rstrip('/')}/courses/{course}/{year}",
        "firing": firing,
        "resolved": resolved,
        "say": sentences(language)["mail"],
    }
    return rendered(context, language, templates)


def rendered(variables: Mapping[str, object], language: str, templates: Path | None) -> Mail:
    context = {**variables, "language": language}
    subject, text, html = (
        _render(templates, [f"{stem}.{language}.{ending}", f"{stem}.{ending}"], context)
        for stem, ending in (("subject", "txt"), ("alert", "txt"), ("alert", "html"))
    )
    return Mail(" ".join(subject.split()), text, html)


def _template_values(alerts: Sequence[Alert], language: str) -> list[dict[str, object]]:
    """Drops in trust come first. Advice that several alerts share is given once, after the last."""
    alerts = sorted(alerts, key=lambda alert: alert.kind != "trust_drop")
    worded = [words(alert, language) for alert in alerts]
    values = []
    for number, (alert, wording) in enumerate(zip(alerts, worded, strict=True)):
        if any(later.cause == wording.cause for later in worded[number + 1 :]):
            wording = wording._replace(cause="", check="")
        about: dict[str, object] = {"kind": alert.kind, "scope": alert.scope, "facts": alert.facts}
        about |= {
            "model": alert.facts.get("model", ""),
            "watched": alert.facts.get("watched", False),
        }
        values.append(wording._asdict() | about)
    return values


def _render(templates: Path | None, names: list[str], context: dict[str, object]) -> str:
    def source(name: str) -> str | None:
        paths = (
            folder.joinpath(*split_template_path(name))
            for folder in (templates, BUILT_IN)
            if folder
        )
        return next((read_text(path) for path in paths if path.is_file()), None)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    try:
        return environment.select_template(names).render(context)
    except Exception as error:  # an error in a school's template must not stop the alert
        if not templates:
            raise
        faulty = " or ".join(names)
        log.error("%s in %s is faulty, so the built-in one is used: %s", faulty, templates, error)
        return _render(None, names, context)
