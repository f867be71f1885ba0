"""The study that an address names."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, HTTPException

from service.access.roles import Year
from service.dependencies import Current
from trustcast.errors import InputError
from trustcast.store import study as stored
from trustcast.study.records import Study


def _chosen(context: Current, name: Year, number: int) -> Study:
    with context.store.read() as db:
        for study in stored.listed(db, name):
            if study.id == number:
                return study
    raise HTTPException(404, "This course has no such study.")


Chosen = Annotated[Study, Depends(_chosen)]  # name it after the role, which is then checked first


def still_open(db: sa.Connection, study: Study) -> None:
    now = stored.find(db, study.id)
    if now is None or now.closed_at:
        raise InputError("This study has been closed, and takes no more answers.")
