"""The administrator's page that gives an adviser their learners."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from service.access.recording import Log
from service.access.roles import Administrator
from service.calls import advising
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages.links import link
from service.pages.manager.people import Changing, Text
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.store import roster
from trustcast.store.auth import advisees, users

router = new_router()
PATH = "/people/advisees"


@router.get(PATH)
def advisees_page(
    request: Request, context: Current, person: Administrator, log: Log, email: str = ""
) -> Response:
    with context.store.read() as db:
        staff = users.listed(db) if person.email else []
        advisers, pairs = [x for x in staff if x.role in advisees.ROLES], advisees.pairs(db)
        chosen = next((user for user in advisers if user.email == email), None)
        own = sorted(pairs[email]) if chosen else []
        names = {each.learner: each.name for each in roster.with_ids(db, own) if each.name}
    if own:
        log.view("an adviser’s learners", None, own)
    values = {"advisers": advisers, "pairs": pairs, "chosen": chosen, "own": own, "names": names}
    return render(request, "manager/advisees.html", **values)


@router.post(PATH)
def give(
    context: Current, _: Changing, log: Log, email: Text, learners: Annotated[str, Form()] = ""
) -> Response:
    """One id or address to a line, or as a spreadsheet or an e-mail program lists them."""
    names = list(filter(None, map(str.strip, re.split(r"[\n\t,;]", learners))))
    if not names:
        raise InputError("Give at least one learner’s id or e-mail address.")
    with context.store.write() as db:
        advising.give(db, log, email, advising.ids_of(db, names))
    return redirect(link(PATH, email=email))


@router.post(PATH + "/remove")
def take_back(
    context: Current, _: Changing, log: Log, sure: Confirmed, email: Text, learner: Text = ""
) -> Response:
    with context.store.write() as db:
        advising.take_back(db, log, email, {learner})
    return redirect(link(PATH, email=email))
