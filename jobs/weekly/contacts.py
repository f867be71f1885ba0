"""Keeps the counts of contacts, and trust for the contacted, in step with runs and with notes."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.programs import calls, strata
from trustcast.programs.course_tallies import CourseTallies
from trustcast.programs.options import ProgramOptions
from trustcast.programs.timeline import Timeline, membership_of
from trustcast.results.contacts import Contacts, StratumFigures, StratumSums
from trustcast.store.calls import counts
from trustcast.store.database import Connection, Store, lock
from trustcast.store.privacy import anonymised
from trustcast.store.programs import contacts, inputs
from trustcast.store.programs import results as program_results
from trustcast.store.programs.contacts import Basis, YearCounts

RECOUNT_AFTER = timedelta(minutes=1)  # when only notes have changed
_Trust = list[list[StratumFigures[date]]]  # by program


@dataclass(frozen=True)
class ContactCounting:
    """`fingerprints` are the years that the programs were pooled from, under the hash `pooled`."""

    store: Store
    programs: Mapping[str, ProgramOptions]
    fingerprints: Mapping[YearId, str]
    pooled: str
    since: int

    def refresh(self, *, force: bool) -> None:
        with self.store.read() as db:
            last, notes = contacts.last_count(db), counts.fingerprint(db)
            if last and last[0].pooled == self.pooled:
                recent = timedelta() <= clock.now() - last[1] < RECOUNT_AFTER
                if last[0].notes == notes or (recent and not force):
                    return
            stored = contacts.year_counts(db)
            years, contacted = self._count(db, stored)
            basis = Basis(self.pooled, notes, _digest(self.pooled, years))
            fresh: dict[YearId, list[StratumSums]] = {}
            if last and last[0].strata == basis.strata:
                trust = [self._stored_trust(db, withhold=each) for each in (True, False)]
            else:
                courses = inputs.cached(db, self.fingerprints)
                if len(courses) < len(self.fingerprints):
                    return  # another scheduler is pooling newer runs
                for name, each in years.items():
                    if name not in stored or stored[name].fingerprint != each.fingerprint:
                        fresh[name] = _tally(db, courses[name], contacted.get(name, ()))
                trust = self._trust(db, courses, contacts.tallied(db, years) | fresh)
            listing = {x: years[x].calls for x in sorted(counts.unclosed(db) & years.keys())}
        shown, unmasked = (self._contacts(listing, trust[k], withhold=k == 0) for k in (0, 1))
        with self.store.write() as db:
            lock(db, "programs")
            if program_results.digest(db) != self.pooled or contacts.last_count(db) != last:
                return
            for name, each in years.items():
                if each != stored.get(name):
                    contacts.save_year(db, name, each, fresh.get(name))
            contacts.replace_programs(db, shown, unmasked, basis)

    def _count(
        self, db: Connection, stored: Mapping[YearId, YearCounts]
    ) -> tuple[dict[YearId, YearCounts], dict[YearId, set[str]]]:
        """Of the years that have had calls or contacts. An anonymised one keeps its tallies."""
        outcomes, contacted = counts.by_period(db), counts.reached_before_last_run(db)
        frozen, years = anonymised.years(db), {}
        for name in self.fingerprints.keys() & {*stored, *outcomes, *contacted}:
            learners = contacted.get(name)
            fingerprint = f"{self.fingerprints[name]} {len(learners)}" if learners else None
            if name in frozen and name in stored:
                fingerprint = stored[name].fingerprint
            years[name] = YearCounts(outcomes.get(name, {}), fingerprint)
        return years, contacted

    def _trust(
        self,
        db: Connection,
        courses: Mapping[YearId, CourseTallies],
        tallied: Mapping[YearId, list[StratumSums]],
    ) -> list[_Trust]:
        """As it is shown, and in full."""
        if not any(tallied.values()):
            return [[[] for _ in self.programs]] * 2
        names = sorted(courses)
        timeline = Timeline([courses[name] for name in names], self.programs, self.since)
        sums = [tallied.get(name, []) for name in names]
        wholes = program_results.figures(db, scope=strata.RISK)
        return [strata.of_programs(timeline, sums, wholes, withhold=x) for x in (True, False)]

    def _stored_trust(self, db: Connection, *, withhold: bool) -> _Trust:
        stored = contacts.of_programs(db, withhold=withhold)
        return [stored[name].trust for name in self.programs]

    def _contacts(
        self, listing: Mapping[YearId, calls.Outcomes], trust: _Trust, *, withhold: bool
    ) -> dict[str, Contacts[date]]:
        membership = membership_of(self.programs, listing)
        counted = calls.of_programs(membership, list(listing.values()), withhold=withhold)
        return dict(zip(self.programs, map(Contacts, counted, trust), strict=True))


def _digest(pooled: str, years: Mapping[YearId, YearCounts]) -> str:
    tallied = sorted((name, each.fingerprint) for name, each in years.items() if each.fingerprint)
    return hashlib.sha256(repr((pooled, tallied)).encode()).hexdigest()


def _tally(db: Connection, course: CourseTallies, contacted: Collection[str]) -> list[StratumSums]:
    if not contacted:
        return []
    risks, beliefs = contacts.not_passing(db, course.name, strata.weeks_needed(course), contacted)
    return strata.tally(course, risks, beliefs)
