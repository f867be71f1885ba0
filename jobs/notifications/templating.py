"""Renders a message from the built-in templates, or from a school's own."""

import logging
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import jinja2
from jinja2.loaders import split_template_path

from trustcast.text import read as read_text

log = logging.getLogger(__name__)
BUILT_IN = Path(__file__).parent.with_name("alert_templates")


def render(name: str, variables: Mapping[str, object], templates: Path | None) -> str:
    """A file in `templates` replaces the built-in one, and `alert.fr.txt` replaces `alert.txt`."""
    stem, ending = name.split(".")
    names = [f"{stem}.{variables['language']}.{ending}", name]
    try:
        return _environment(templates).select_template(names).render(variables)
    except Exception as error:  # an error in a school's template must not stop the alert
        if not templates:
            raise
        faulty = " or ".join(names)
        log.error("%s in %s is faulty, so the built-in one is used: %s", faulty, templates, error)
        return render(name, variables, None)


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    def source(name: str) -> str | None:
        paths = (
            folder.joinpath(*split_template_path(name))
            for folder in (templates, BUILT_IN)
            if folder
        )
        return next((read_text(path) for path in paths if path.is_file()), None)

    def load(name: str) -> tuple[str, None, Callable[[], bool]] | None:
        text = source(name)
        return None if text is None else (text, None, lambda: source(name) == text)

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
