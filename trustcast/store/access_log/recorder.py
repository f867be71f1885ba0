"""What a route, a command or a job calls to record itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from trustcast.events.batch import YearId
from trustcast.store.access_log import entries, inbox
from trustcast.store.access_log.entries import Action, Actor, Entry
from trustcast.store.auth.users import Grant
from trustcast.store.database import Connection, Store

Learners = Iterable[str] | None  # None where the data cannot be put to particular learners
_Grants = Iterable[tuple[str, Grant]]  # each with its account


@dataclass(frozen=True)
class Recorder:
    """Record a view or a download before the data leaves, and a change in its own transaction.

    `what` is fixed wording, such as "list of learners": never a path, a search or an id.
    """

    store: Store
    actor: Actor

    def view(self, what: str, year: YearId | None = None, learners: Learners = None) -> None:
        self.record("view", what, year, learners)

    def download(self, what: str, year: YearId | None = None, learners: Learners = None) -> None:
        self.record("download", what, year, learners)

    def record(
        self, action: Action, what: str, year: YearId | None = None, learners: Learners = None
    ) -> None:
        """Outside any write. It raises StoreUnavailableError if the entry cannot be kept."""
        inbox.put(self.store, self._entry(action, what, year, learners))

    def record_by_year(
        self, action: Action, what: str, learners: Mapping[YearId, Learners]
    ) -> None:
        """`record` for each year, with one commit."""
        inbox.put(self.store, *(self._entry(action, what, *each) for each in learners.items()))

    def change(
        self, db: Connection, what: str, year: YearId | None = None, learners: Learners = None
    ) -> None:
        entries.add(db, [self._entry("change", what, year, learners)])

    def erase(
        self, db: Connection, what: str, year: YearId | None = None, learners: Learners = None
    ) -> None:
        entries.add(db, [self._entry("erase", what, year, learners)])

    def in_each_year(
        self, db: Connection, action: Action, what: str, learners: Mapping[YearId, Learners]
    ) -> None:
        if learners:
            entries.add(db, [self._entry(action, what, *each) for each in learners.items()])

    def sign_in(self, db: Connection, how: str, own_ids: Learners = None) -> None:
        entries.add(db, [self._entry("sign-in", how, None, own_ids)])

    def role_change(self, db: Connection, account: str, what: str) -> None:
        """`account` is a member of staff's address, or a token's name."""
        entries.add(db, [Entry(self.actor, "role-change", what, account=account)])

    def grants_given(self, db: Connection, account: str, *grants: Grant) -> None:
        self.grant_changes(db, [(account, grant) for grant in grants], [])

    def grants_taken(self, db: Connection, account: str, *grants: Grant) -> None:
        self.grant_changes(db, [], [(account, grant) for grant in grants])

    def grant_changes(self, db: Connection, given: _Grants, taken: _Grants) -> None:
        changes = [
            Entry(self.actor, "role-change", f"{how} {grant}", account=account)
            for how, grants in (("given", given), ("no longer given", taken))
            for account, grant in grants
        ]
        if changes:
            entries.add(db, changes)

    def _entry(self, action: Action, what: str, year: YearId | None, learners: Learners) -> Entry:
        return Entry(self.actor, action, what, year, None if learners is None else list(learners))
