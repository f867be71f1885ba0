"""Signing in at the school's OpenID provider."""

from fastapi import HTTPException, Request, Response

from service.access import signing_in
from service.context import Context
from service.dependencies import Current
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.sign_in import Next
from service.sso import accounts, claims, id_tokens
from service.sso import state as states
from service.sso.id_tokens import Claims, refusal
from service.sso.options import OpenIdOptions
from service.sso.provider import Provider
from trustcast.store.auth.attempts import Attempt
from trustcast.store.auth.identities import Identity

router = new_router()
CALLBACK = "/sign-in/openid/callback"


@router.get("/sign-in/openid")
def start(request: Request, context: Current, next: Next = "/", again: bool = False) -> Response:
    """With `again`, the provider asks who is there, though it has a session."""
    provider, attempt = _provider(context), Attempt(states.browser(request), next=next)
    state = states.issue(context, "openid", attempt)
    return redirect(provider.authorization_url(state, attempt, ask_again=again))


@router.get(CALLBACK)
def callback(
    request: Request,
    context: Current,
    state: str = "",
    code: str = "",
    error: str = "",
    iss: str | None = None,
) -> Response:
    provider = _provider(context)
    attempt = states.use_up(context, "openid", state)
    states.require_same_browser(request, attempt)
    if iss not in (None, provider.issuer):
        raise refusal("the answer came from another provider")
    if not code:
        raise refusal(f"the provider answered {error!r:.60}")
    stated = provider.claims(code, attempt)
    if _sign_in(request, context, Identity(provider.issuer, stated["sub"]), stated):
        return redirect(attempt.next)
    cause = _why_no_access(stated, context.settings.openid)
    return render(request, "sso/no_access.html", 403, cause=cause, next=attempt.next)


def _provider(context: Context) -> Provider:
    if not context.settings.openid.issuer:
        raise HTTPException(404, "Single sign-on is not set up.")
    return Provider(context.settings.openid, context.settings.url + CALLBACK)


def _sign_in(request: Request, context: Context, identity: Identity, stated: Claims) -> bool:
    options = context.settings.openid
    if not claims.is_admitted(stated, options):
        return False
    address, name = claims.vouched_address(stated, options), id_tokens.text(stated, "name")
    with context.store.write() as db:  # a role is taken back even if the sign-in then fails
        accounts.update_user(db, context, identity, address, name, claims.role(stated, options))
    with context.store.write() as db:
        principal = accounts.principal(db, context, identity, address)
        if principal:
            signing_in.start_session(db, request, principal, "by OpenID")
    return principal is not None


def _why_no_access(stated: Claims, options: OpenIdOptions) -> str:
    if not claims.is_admitted(stated, options):
        return "This is not one of your school’s accounts."
    if claims.has_too_many_groups(stated, options):
        return "This account is in so many groups that the provider did not list them."
    if address := claims.vouched_address(stated, options):
        return f"Nothing here has been opened to {address}."
    return "The provider does not vouch for an e-mail address of this account."
