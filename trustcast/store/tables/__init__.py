"""The tables. A change needs a migration."""

from trustcast.store.tables.auth import consents, grants, links, notes, sessions, tokens, users
from trustcast.store.tables.events import (
    blocks,
    counters,
    erased,
    imports,
    offsets,
    quarantine,
    roster,
    years,
)
from trustcast.store.tables.models import fits
from trustcast.store.tables.results import alerts, headcounts, run_artifacts, runs, trust
from trustcast.store.tables.service import outbox, secrets
from trustcast.store.tables.study import answers, participants, studies

__all__ = [
    "alerts",
    "answers",
    "blocks",
    "consents",
    "counters",
    "erased",
    "fits",
    "grants",
    "headcounts",
    "imports",
    "links",
    "notes",
    "offsets",
    "outbox",
    "participants",
    "quarantine",
    "roster",
    "run_artifacts",
    "runs",
    "secrets",
    "sessions",
    "studies",
    "tokens",
    "trust",
    "users",
    "years",
]
