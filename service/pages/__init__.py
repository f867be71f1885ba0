"""The pages for managers, teachers and learners. Any module here with a `router` is served."""

from importlib import import_module
from pkgutil import walk_packages

from fastapi import FastAPI

_ELSEWHERE = (
    "service.sso.openid_pages",
    "service.sso.lti_pages",
    "service.study.learner_pages",
    "service.study.manager_pages",
    "service.demo.sign_in",
)


def install(app: FastAPI) -> None:
    """Add the pages to the application."""
    from service.demo.people import identify
    from service.pages import routing

    own = [module.name for module in walk_packages(__path__, f"{__name__}.")]
    for name in (*own, *_ELSEWHERE):
        if router := getattr(import_module(name), "router", None):
            app.include_router(router, include_in_schema=False)
    app.state.identify = identify
    app.add_middleware(routing.KeepNamesWhole)
    app.add_exception_handler(404, routing.not_found)
