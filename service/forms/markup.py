"""Adds to each POST form of a page its token, its ticket and the visitor's draft."""

import html
import re
from secrets import token_urlsafe
from typing import Annotated
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from fastapi import Depends, Request

from service.access import cookie
from service.access.people import Person
from service.access.roles import visitor
from service.dependencies import Current
from service.forms import tickets
from trustcast.events.batch import YearId
from trustcast.store.auth.sessions import digest
from trustcast.store.forms import drafts
from trustcast.store.forms.drafts import Draft, Fields

# These only meet our own templates' tags, since users' text is escaped.
_FORM = re.compile(r'(<form\b[^>]* method="post"[^>]*)>(.*?)</form>', re.DOTALL)
_ACTION = re.compile(r' action="([^"]*)"')
_OF_LEARNER = re.compile(r"/courses/([^/]+)/([^/]+)/learners/([^/?]+)")
_CONTROL = re.compile(r'<(textarea|select|input)\b(?![^>]* type="hidden")')
_HIDDEN = (
    '<input type="hidden" name="csrf" value="{}"><input type="hidden" name="ticket" value="{}">'
)
_RESTORED = '<p class="notice" role="status">Not sent yet: this is what you entered earlier.</p>'


def load_drafts(
    request: Request, context: Current, person: Annotated[Person | None, Depends(visitor)]
) -> None:
    """A dependency of every page, so that rendering one needs no store."""
    tickets.cipher(request)
    with context.store.read() as db:
        request.state.drafts = drafts.of_owner(db, person.key) if person else []


def prepare(request: Request, page: str) -> str:
    return _FORM.sub(lambda form: _prepared(request, form[1], form[2]), page)


def page_address(request: Request) -> str:
    address: str = (request.scope["raw_path"] + b"?" + request.scope["query_string"]).decode(
        "latin-1"
    )
    return address.removesuffix("?")


def _prepared(request: Request, opening: str, content: str) -> str:
    ticket = copy = token_urlsafe(12)
    if hasattr(request.state, "drafts"):
        person, draft = request.state.person, None
        page = page_address(request) if request.method == "GET" else "/"
        action = html.unescape(stated[1]) if (stated := _ACTION.search(opening)) else page
        if person and _CONTROL.search(content) and "data-no-draft" not in opening:
            kept = [each for each in request.state.drafts if each.action == action]
            draft, content = (kept[-1].id, _restored(content, kept)) if kept else (copy, content)
            # The browser's own memory of a form would show it to the next person who goes Back.
            opening += f' autocomplete="off" data-draft="{digest(person.key + action)[:16]}"'
        owner, about = (person.key, _about(request, person, action)) if person else (None, None)
        ticket = tickets.seal(request, tickets.Ticket(copy, owner, page, action, draft, about))
    return f"{opening}>{_HIDDEN.format(cookie.form_token(request), ticket)}{content}</form>"


def _about(request: Request, person: Person, action: str) -> tuple[YearId, str] | None:
    """The learner whose export and erasure cover the drafts of a form."""
    if parts := _OF_LEARNER.match(action):
        course, name, learner = map(unquote, parts.groups())
        return YearId(course, name), learner
    named = {name: unquote(value) for name, value in request.path_params.items()}
    year = YearId(named.get("course", ""), named.get("year", ""))
    return next(((year, own.learner) for own in person.enrolments if own.year == year), None)


def _restored(content: str, kept: list[Draft]) -> str:
    """Drafts from several devices are laid over each other, the newest on top."""
    fields = {name: values for draft in kept for name, values in (draft.fields or {}).items()}
    form = BeautifulSoup(content, "html.parser")
    blank = str(form)
    for control in form.select("textarea, select, input:not([type=hidden])"):
        _fill(control, fields)
    if str(form) == blank:
        return content
    for control in form.select("input[data-restore]"):
        _fill(control, fields)
    for folded in form.select("details"):
        _set_flag(folded, "open", True)
    return _RESTORED + str(form)


def _fill(control: Tag, fields: Fields) -> None:
    values, kind = fields.get(str(control.get("name")), []), control.get("type")
    if not values and kind != "checkbox":  # a box that is not ticked is not sent
        return
    if kind in ("checkbox", "radio"):
        _set_flag(control, "checked", control.get("value", "on") in values)
    elif control.name == "select":
        for option in control.select("option"):
            _set_flag(option, "selected", option.get("value", option.text) in values)
    elif control.name == "textarea":
        control.string = values[0]
    elif control.get("value", "") != values[0]:
        control["value"] = values[0]


def _set_flag(tag: Tag, flag: str, on: bool) -> None:
    if on:
        tag[flag] = ""
    else:
        del tag[flag]
