"""What applies to every page: safe forms, security headers, and errors shown as pages."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from service.access import cookie
from service.access.roles import ConsentNeededError
from service.forms import markup, submission
from service.pages.links import link, year_link
from service.pages.rendering import redirect, render
from trustcast.errors import InputError, StoreUnavailableError

FORM_BYTES = 2**16
# Styles may be inline, for the widths of bars and for Plotly. Scripts may not.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
)
HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TITLES = {403: "Not open to you", 404: "Nothing here", 503: "Please try again"}


def new_router() -> APIRouter:
    return APIRouter(route_class=_Page, dependencies=[Depends(markup.load_drafts)])


def new_cross_site_router() -> APIRouter:
    """For routes that take another site's forms, and may be framed. They know no visitor."""
    return APIRouter(route_class=_CrossSitePage)


class _Page(APIRoute):
    cross_site = False

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                await _check(request)
                is_form = request.method == "POST" and not self.cross_site
                response = await (
                    submission.submit(request, handle) if is_form else handle(request)
                )
            except ConsentNeededError as error:
                response = redirect(year_link(error.year, "me"))
            except HTTPException as error:
                response = _error_page(request, error.status_code, error.detail)
            except InputError as error:
                response = _error_page(request, 400, str(error))
            except RequestValidationError as error:
                faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
                response = _error_page(request, 400, " ".join(faults))
            except StoreUnavailableError:
                response = _error_page(request, 503, "The store is busy. Nothing was changed.")
            if self.cross_site:
                response.headers["Content-Security-Policy"] = _POLICY
            return _finished(request, response)

        return guarded


class _CrossSitePage(_Page):
    cross_site = True


async def _check(request: Request) -> None:
    sent = request.scope["raw_path"] + request.scope["query_string"]
    if request.method == "POST":
        if int(request.headers.get("content-length", FORM_BYTES)) >= FORM_BYTES:
            raise HTTPException(413, "The form is too long.")
        sent += await request.body()
    if b"%00" in sent or b"\0" in sent:
        raise HTTPException(400, "The request holds a NUL character.")


def _error_page(request: Request, status: int, message: str) -> Response:
    form_page = getattr(request.state, "form_page", None)
    if status == 401:
        back = markup.page_address(request) if request.method == "GET" else form_page
        return redirect(link("/sign-in", next=None if back == "/" else back))
    title = _TITLES.get(status, "That did not work")
    back = form_page if status in (400, 503) else None
    return render(request, "fault.html", status, title=title, message=message, back=back)


def _finished(request: Request, response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    if cookie.secure(request):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if hasattr(request.state, "secret"):
        cookie.keep(request, response)
    return response


async def not_found(request: Request, error: Any) -> Response:
    """A browser is shown a page; any other client is told in JSON."""
    if "text/html" not in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    return _finished(request, _error_page(request, 404, "There is no page at this address."))


class KeepNamesWhole:
    """Route on the path as it was sent, so that a course's or a learner's name may hold a slash."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(("/courses/", "/advisees/")):
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self.app(scope, receive, send)
