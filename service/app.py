"""The web application: pages, the API, metrics and health."""

from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse

from service import api, pages
from service.api import health
from service.context import Context
from service.ingestion.cors import XapiCors
from service.ingestion.intake import Intake
from service.ingestion.senders import SenderLog
from trustcast.errors import StoreUnavailableError


def create_app(context: Context) -> FastAPI:
    modules = [import_module(f"{api.__name__}.{each.name}") for each in iter_modules(api.__path__)]
    app = _app(context, [module.router for module in modules])
    app.state.intake = Intake(context.writer)
    app.state.senders = SenderLog(context.store)
    pages.install(app)
    app.add_middleware(XapiCors, origins=context.settings.ingestion.xapi_origins)
    return app


def create_probes(context: Context) -> FastAPI:
    """Health and metrics alone, for a process that only consumes or schedules."""
    return _app(context, [health.router])


def _app(context: Context, routers: list[APIRouter]) -> FastAPI:
    app = FastAPI(title="Trustcast", version=version("trustcast"), docs_url=None, redoc_url=None)
    app.state.context = context
    for router in routers:
        app.include_router(router)
    app.add_exception_handler(StoreUnavailableError, _store_unavailable)
    return app


def _store_unavailable(request: Request, error: Exception) -> JSONResponse:
    body = {"detail": "The store is busy or cannot be reached. Nothing was changed: try again."}
    return JSONResponse(body, 503, {"Retry-After": "10"})
