"""The study that an address names."""

from typing import Annotated

from fastapi import Depends, HTTPException

from service.access.roles import PathYear
from service.dependencies import Current
from trustcast.errors import InputError
from trustcast.store import study as stored
from trustcast.store.database import Connection
from trustcast.study.records import Study


def _chosen(context: Current, name: PathYear, number: int) -> Study:
    with context.store.read() as db:
        for study in stored.listed(db, name):
            if study.id == number:
                return study
    raise HTTPException(404, "This course has no such study.")


# List it after the role among a handler's parameters, so that the role is checked first.
PathStudy = Annotated[Study, Depends(_chosen)]


def still_open(db: Connection, study: Study) -> None:
    now = stored.find(db, study.id)
    if now is None or now.closed_at:
        raise InputError("This study has been closed, and takes no more answers.")
