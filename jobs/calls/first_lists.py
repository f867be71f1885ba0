"""The first list of a year whose last week was published by a release that had no calls."""

import logging

from jobs.weekly.inputs import RunInputs
from trustcast import errors
from trustcast.calls import at_risk
from trustcast.errors import StoreUnavailableError
from trustcast.events.batch import YearId
from trustcast.state.in_memory import OptionsFor
from trustcast.store.calls import lists
from trustcast.store.calls.lists import CallList
from trustcast.store.database import Store
from trustcast.store.runs import results

log = logging.getLogger(__name__)


def prepare(store: Store, options: OptionsFor) -> None:
    """Work out who is at risk in each such week. What was published for it stays as it is."""
    with store.read() as db:
        due = lists.without_candidates(db)
    for name, week in due.items():
        try:
            _prepare(store, options, name, week)
        except StoreUnavailableError:
            raise
        except Exception as error:
            log.error("%s: no calls until its next run: %s", " ".join(name), errors.describe(error))
            with store.write() as db:  # so that it is not computed again at every tick
                lists.lock(db)
                if lists.without_candidates(db).get(name) == week:
                    results.add_sheet(db, name, week, at_risk.ARTIFACT, at_risk.NOBODY)


def _prepare(store: Store, options: OptionsFor, name: YearId, week: int) -> None:
    with store.read() as db:
        if lists.without_candidates(db).get(name) != week:  # another scheduler has seen to it
            return
        inputs = RunInputs(store, db, name, options)
        computed = inputs.compute(week, [x for x in results.weeks(db, name) if x.week < week])
    risks, table = computed.result.risks, computed.result.memory[at_risk.ARTIFACT]
    sd = max(risks.sd[(risks.week == week) & (risks.scope == "not_pass")], default=0)
    with store.write() as db:
        current = computed.provenance.lock_if_current(db, name)
        lists.lock(db)
        if current and lists.without_candidates(db).get(name) == week:
            results.add_sheet(db, name, week, at_risk.ARTIFACT, table)
            undrawn = CallList(week, inputs.year.calendar.week_end(week), "", float(sd), None)
            lists.open_new(db, name, undrawn)
