"""Which learner each Moodle account is."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from consumers.moodle.database import log, queries
from consumers.moodle.database.drivers import Query
from consumers.moodle.database.site import Site, numbers
from trustcast.events.ids import MOODLE_ALIAS
from trustcast.folding import folded
from trustcast.store.database import Connection
from trustcast.store.moodle import members
from trustcast.store.privacy import aliases
from trustcast.store.privacy.tombstones import Tombstones


class Account(NamedTuple):
    """A deleted one has the ID number and the address that it had."""

    id_number: str
    email: str
    name: str
    deleted: bool
    suspended: bool

    @property
    def current_email(self) -> str | None:
        return None if self.deleted or "@" not in self.email else self.email


Accounts = dict[int, Account]


def read_accounts(site: Site, users: Collection[int]) -> Accounts:
    rows = site.table(queries.users(users)).to_pylist()
    old = log.deleted_accounts(site, [row["id"] for row in rows if row["deleted"]])
    found = {}
    for row in rows:
        number, email = old.get(row["id"], (row["idnumber"], row["email"]))
        name = f"{row['firstname']} {row['lastname']}".strip()
        flags = bool(row["deleted"]), bool(row["suspended"])
        found[row["id"]] = Account(number.strip(), email.strip().lower(), name, *flags)
    return found


@dataclass
class Identities:
    learners: dict[int, str] = field(default_factory=dict)
    shared: dict[int, list[int]] = field(default_factory=dict)  # with all who have that ID number
    renamed: dict[str, str] = field(default_factory=dict)  # the new id of each old one
    erased: set[int] = field(default_factory=set)


def identify(site: Site, db: Connection, erased: Tombstones, accounts: Accounts) -> Identities:
    """By ID number; with none, by the id that their address is stored under, or their Moodle id."""
    known = members.learners_of(db, accounts)
    known |= members.accounts_of(db, {*known.values(), *(a.id_number for a in accounts.values())})
    accounts = accounts | read_accounts(site, known.keys() - accounts.keys())
    new = {u: each.email for u, each in accounts.items() if not each.id_number and u not in known}
    found, fallbacks, holders = Identities(), _fallbacks(site, db, new), _holders(site, accounts)
    for user, account in accounts.items():
        learner = account.id_number or known.get(user) or fallbacks[user]
        if erased and any(name in erased for name in (learner, *_known_as(user, account))):
            found.erased.add(user)
        elif not account.deleted and len(holders[account.id_number]) > 1:
            found.shared[user] = sorted(holders[account.id_number])
        else:
            found.learners[user] = learner
    _follow_changes(found, known)
    return found


def _known_as(user: int, account: Account) -> tuple[str, ...]:
    """What an erasure may have kept of an account that a sync, or an exported log, had shown."""
    logged = aliases.clue(f"{MOODLE_ALIAS}{user}", folded(account.name))
    return members.alias(user), account.email, logged


def _follow_changes(found: Identities, known: dict[int, str]) -> None:
    """A changed ID number renames a learner, unless that would join or part two accounts."""
    owners = defaultdict(list)
    for user, learner in known.items():
        owners[learner].append(user)
    kept = {}
    for user, old in known.items():
        if (new := found.learners.get(user, old)) == old:
            continue
        if owners[old] == [user] and not owners[new] and new not in found.renamed.values():
            found.renamed[old] = new
        else:
            found.learners[user], kept[old] = old, user
    for user, learner in list(found.learners.items()):
        if learner in kept and user not in known:
            found.shared[user] = sorted([user, kept[found.learners.pop(user)]])


def _holders(site: Site, accounts: Accounts) -> defaultdict[str, set[int]]:
    """The live learners' accounts that have each of these accounts' ID numbers."""
    own = f"SELECT o.idnumber FROM {{user}} o WHERE o.id IN ({numbers(accounts)})"
    learning = numbers(site.learner_roles)
    roles = f"SELECT r.userid FROM {{role_assignments}} r WHERE r.roleid IN ({learning})"
    source = (
        f"{{user}} u WHERE u.deleted = 0 AND u.idnumber <> '' AND u.idnumber IN ({own}) "
        f"AND u.id IN ({roles})"
    )
    rows = site.table(Query(source, {"id": "u.id"}, texts={"number": "u.idnumber"})).to_pylist()
    live = [(user, each.id_number) for user, each in accounts.items() if not each.deleted]
    holders = defaultdict(set)
    for user, number in [*live, *((row["id"], row["number"].strip()) for row in rows)]:
        if number:
            holders[number].add(user)
    return holders


def _fallbacks(site: Site, db: Connection, addresses: dict[int, str]) -> dict[int, str]:
    """Ids for new accounts with no ID number. None is another account's."""
    if not addresses:
        return {}
    stored = members.stored_under(db, set(addresses.values()) - {""})
    spelt = ", ".join(f"'{user:d}'" for user in addresses)
    taken = {
        row[0] for row in site.rows(f"SELECT idnumber FROM {{user}} WHERE idnumber IN ({spelt})")
    }
    candidates = {*map(str, addresses), *(each for ids in stored.values() for each in ids)}
    taken.update(members.accounts_of(db, candidates).values())
    found = {}
    for user, address in sorted(addresses.items()):
        own = sorted(stored.get(address, ()))
        choices = [*(own if len(own) == 1 else ()), str(user), f"{MOODLE_ALIAS}{user}"]
        found[user] = next((each for each in choices if each not in taken), choices[-1])
        taken.add(found[user])
    return found
