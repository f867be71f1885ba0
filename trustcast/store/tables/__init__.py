"""The tables. A change needs a migration."""

from trustcast.store.tables.access_log import access_inbox, access_lists, access_log
from trustcast.store.tables.alerting import acknowledgements, pending_notices, weekly_mails
from trustcast.store.tables.auth import (
    consents,
    grants,
    links,
    notes,
    removed_users,
    sessions,
    tokens,
    users,
)
from trustcast.store.tables.calls import (
    advisees,
    call_lists,
    calls,
    course_capacities,
    tutor_capacities,
)
from trustcast.store.tables.events import (
    blocks,
    counters,
    erased,
    import_offers,
    imports,
    offsets,
    quarantine,
    roster,
    years,
)
from trustcast.store.tables.facts import learner_facts, year_facts
from trustcast.store.tables.forms import drafts, receipts
from trustcast.store.tables.models import fits
from trustcast.store.tables.moodle import (
    moodle_courses,
    moodle_learners,
    moodle_sync,
    moodle_watermarks,
)
from trustcast.store.tables.pooling import course_tallies, program_notices, program_trust, programs
from trustcast.store.tables.results import (
    alerts,
    headcounts,
    model_runs,
    model_trust,
    notified_alerts,
    revisions,
    risk_trust,
    run_artifacts,
    run_sources,
    runs,
    superseded_predictions,
    trust,
)
from trustcast.store.tables.retention import kept_summaries
from trustcast.store.tables.service import outbox, restore_losses, secrets
from trustcast.store.tables.sso import (
    launches,
    learner_identities,
    platform_courses,
    sign_in_attempts,
    staff_identities,
)
from trustcast.store.tables.study import answers, participants, studies

__all__ = [
    "access_inbox",
    "access_lists",
    "access_log",
    "acknowledgements",
    "advisees",
    "alerts",
    "answers",
    "blocks",
    "call_lists",
    "calls",
    "consents",
    "counters",
    "course_capacities",
    "course_tallies",
    "drafts",
    "erased",
    "fits",
    "grants",
    "headcounts",
    "import_offers",
    "imports",
    "kept_summaries",
    "launches",
    "learner_facts",
    "learner_identities",
    "links",
    "model_runs",
    "model_trust",
    "moodle_courses",
    "moodle_learners",
    "moodle_sync",
    "moodle_watermarks",
    "notes",
    "notified_alerts",
    "offsets",
    "outbox",
    "participants",
    "pending_notices",
    "platform_courses",
    "program_notices",
    "program_trust",
    "programs",
    "quarantine",
    "receipts",
    "removed_users",
    "restore_losses",
    "revisions",
    "risk_trust",
    "roster",
    "run_artifacts",
    "run_sources",
    "runs",
    "secrets",
    "sessions",
    "sign_in_attempts",
    "staff_identities",
    "studies",
    "superseded_predictions",
    "tokens",
    "trust",
    "tutor_capacities",
    "users",
    "weekly_mails",
    "year_facts",
    "years",
]
