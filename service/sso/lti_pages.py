"""An LTI 1.3 launch: login initiation, the platform's answer, and the way in.

The browser sends no cookie with a form from another site, nor in a frame. So each form leads on
to a GET, and a frame only offers a new window, where the cookie ties the launch to its browser.
"""

from datetime import timedelta
from typing import Annotated

from authlib.common.urls import add_params_to_uri
from fastapi import Form, HTTPException, Query, Request, Response
from msgspec.structs import replace
from pydantic import BaseModel

from service.access import cookie, launched, recording
from service.context import Context
from service.dependencies import Current
from service.pages.links import landing_link, link
from service.pages.rendering import redirect, render
from service.pages.routing import new_cross_site_router
from service.sso import admission, id_tokens, launch_message
from service.sso import state as states
from service.sso.id_tokens import refusal
from service.sso.launch_message import LaunchMessage
from service.sso.options import PlatformOptions
from trustcast.store.auth import launches
from trustcast.store.auth.attempts import Attempt

router = new_cross_site_router()
Field = Annotated[str, Form()]


class Initiation(BaseModel):
    """`target_link_uri` is not among these: where a launch leads follows from its role."""

    iss: str = ""
    client_id: str | None = None
    login_hint: str = ""
    lti_message_hint: str | None = None
    window: bool | None = None  # set by our own link


@router.post("/lti/login")
def login_by_form(context: Current, initiation: Annotated[Initiation, Form()]) -> Response:
    _platform_name(context, initiation)
    return redirect(link("/lti/login", **initiation.model_dump()))


@router.get("/lti/login")
def login(
    request: Request, context: Current, initiation: Annotated[Initiation, Query()]
) -> Response:
    name = _platform_name(context, initiation)
    if not (initiation.window or request.headers.get("sec-fetch-dest") == "document"):
        address = link("/lti/login", **initiation.model_dump() | {"window": True})
        return render(request, "sso/new_window.html", address=address)
    platform, attempt = context.settings.lti[name], Attempt(states.browser(request), platform=name)
    parameters = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": f"{context.settings.url}/lti/launch",
        "state": states.issue(context, "lti launch", attempt),
        "nonce": attempt.nonce,
        **initiation.model_dump(include={"login_hint", "lti_message_hint"}, exclude_none=True),
    }
    return redirect(add_params_to_uri(platform.auth_url, parameters))


@router.post("/lti/launch")
def launch(
    context: Current, state: Field = "", id_token: Field = "", error: Field = ""
) -> Response:
    attempt = states.use_up(context, "lti launch", state)
    platform = _platform(context, attempt)
    if not id_token:
        raise refusal(f"the platform answered {error!r:.60}")
    expected = platform.issuer, platform.client_id, attempt.nonce
    claims = id_tokens.verify(id_token, platform.keys_url, *expected)
    verified = replace(attempt, message=launch_message.read(claims, platform).model_dump_json())
    return redirect(link("/lti/enter", state=states.issue(context, "lti entry", verified)))


@router.get("/lti/enter")
def enter(request: Request, context: Current, state: str = "") -> Response:
    attempt = states.use_up(context, "lti entry", state)
    states.require_same_browser(request, attempt)
    _platform(context, attempt)
    message = LaunchMessage.model_validate_json(attempt.message)
    lasts = timedelta(hours=context.settings.access.session_hours)
    with context.store.write() as db:
        admitted = admission.admit(db, context, attempt.platform, message)
        if (person := launched.identify(db, context, admitted)) is None:
            raise HTTPException(403, "You have not been given a group of this course in Trustcast.")
        secret = launches.add(db, admitted, lasts, cookie.launch_secret(request))
        recording.record_sign_in(db, context, person, "by LTI")
    response = redirect(landing_link(admitted))
    cookie.set_launch_secret(request, response, secret)
    return response


@router.get("/lti/keys")
def keys() -> dict[str, list[object]]:
    """Platforms ask for a tool's public keys. Trustcast signs nothing, so it has none."""
    return {"keys": []}


def _platform_name(context: Context, initiation: Initiation) -> str:
    names = [
        name
        for name, platform in context.settings.lti.items()
        if platform.issuer == initiation.iss and initiation.client_id in (None, platform.client_id)
    ]
    if len(names) != 1:
        raise refusal("the platform’s issuer and client id are not in the settings")
    return names[0]


def _platform(context: Context, attempt: Attempt) -> PlatformOptions:
    if attempt.platform not in context.settings.lti:
        raise refusal("the platform is no longer in the settings")
    return context.settings.lti[attempt.platform]
