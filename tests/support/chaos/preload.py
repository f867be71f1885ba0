"""Imports the product in the process that the others are forked from, so a restart costs little."""

import gc
from importlib import import_module
from pkgutil import walk_packages

import jobs
import service

_LIBRARIES = (
    "alembic.command", "alembic.config", "anyio._backends._asyncio", "loky", "psycopg",
    "pyarrow.acero", "sqlalchemy.dialects.postgresql.psycopg", "uvicorn.protocols.http.h11_impl",
)  # fmt: skip
_OWN = [x.name for top in (service, jobs) for x in walk_packages(top.__path__, f"{top.__name__}.")]

for _name in [*_LIBRARIES, *_OWN]:
    import_module(_name)
gc.freeze()
