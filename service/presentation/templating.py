"""The rules that the templates of pages, explanations and reports share."""

from pathlib import Path

import jinja2

from service.presentation import wording
from trustcast.limits import MIN_CELL_SIZE


def templates_in(*folders: Path, used_once: bool = False) -> jinja2.Environment:
    """They escape their values, fail on an unknown name, and see `words` and `fewest`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=not used_once,  # for one use, compiling is most of a template's cost
    )
    templates.globals |= {"words": wording, "fewest": MIN_CELL_SIZE}
    return templates
