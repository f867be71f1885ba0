"""Rendering templates as responses."""

from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from service.forms import markup
from service.pages import assets
from service.pages.links import (
    advisee_link,
    call_anchor,
    landing_link,
    learner_link,
    link,
    year_link,
)
from service.presentation import facts, figures, palette, scheme, wording
from service.presentation.templating import templates_in

# A template of another package is named by its path under service/.
templates = templates_in(Path(__file__).with_name("templates"), Path(__file__).parents[1])
templates.globals.update(
    link=link, year_link=year_link, learner_link=learner_link, asset=assets.address
)
templates.globals.update(
    advisee_link=advisee_link, call_anchor=call_anchor, landing_link=landing_link
)
templates.globals["looks"] = palette.looks
templates.globals["doubt_tag"] = figures.doubt_tag
templates.filters.update(grade=wording.grade, classed=wording.classed_grade, day=wording.day)
templates.globals.update(fact_words=facts, scheme_words=scheme)


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A page, with its forms made safe. Its template also sees `person`, `demo` and `path`."""
    common = {
        "person": getattr(request.state, "person", None),
        "other_session": getattr(request.state, "other_session", None),
        "demo": getattr(request.state, "demo", False),
        "path": request.scope["path"],
    }
    page = templates.get_template(template).render(common | values)
    return HTMLResponse(markup.prepare(request, page), status)


def redirect(address: str) -> RedirectResponse:
    return RedirectResponse(address, 303)


def served_report(html: str, policy: str, back: str) -> HTMLResponse:
    """A report is a whole file, with a content security policy of its own. It gains a way back."""
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    way_back = Markup('<a class="back" href="{}">← Back to the course</a>').format(back)
    return HTMLResponse(html.replace("<header>", f"<header>{way_back}", 1), headers=headers)
