"""Checks a request against the access log, by what it really showed and changed."""

import re
from collections import defaultdict
from contextlib import contextmanager

import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.access_log import inbox, reading
from trustcast.store.privacy.traces import BY_LEARNER

OWN_NAME = re.compile(r'<header class="top">.*?</header>', re.DOTALL)
WORD = re.compile(r"[\w.@+-]*\w")
NOT_A_CHANGE = ("links", "sessions", "drafts")  # a draft is its writer's unsent text
NOT_A_CHANGE += ("calls",)  # the lists are worked out, as predictions are
NOT_A_CHANGE += ("launches", "learner_identities")  # signing in is an action of its own


def entries(store, **only):
    """A row for each learner of each entry, oldest first."""
    inbox.file(store)
    with store.read() as db:
        return list(reading.every(db, reading.Filter(**only), each_learner=True))


class Audit:
    def __init__(self, store):
        self.store, self.known_as = store, defaultdict(set)
        with store.read() as db:
            for row in db.execute(sa.select(tables.roster)):
                for label in filter(None, (row.learner, row.name, row.email)):
                    self.known_as[label].add(row.learner)

    def named(self, text):
        """For each id, name or address in a text, the learners whose it may be."""
        text = OWN_NAME.sub("", text)
        words = set(WORD.findall(text))
        return [
            learners
            for label, learners in self.known_as.items()
            if label in words
            or (" " in label and label in text and re.search(rf"{re.escape(label)}(?!\w)", text))
        ]

    @contextmanager
    def request(self, route):
        """Append the response to what this yields."""
        logged, before, responses = len(entries(self.store)), self._rows(), []
        yield responses
        new, after = entries(self.store)[logged:], self._rows()

        def about(*actions):
            return {entry.learner for entry in new if entry.action in actions}

        for learners in self.named("".join(each.text for each in responses)):
            assert learners & about("view", "download"), f"{route} shows {learners} unlogged"
        for table in BY_LEARNER:
            changed = {learner for learner, *_ in before[table] ^ after[table]} - {None}
            if table.name not in NOT_A_CHANGE:
                assert changed <= about("change", "erase"), f"{route} changes {table} unlogged"
        if any(after[table] - before[table] for table in (tables.sessions, tables.launches)):
            assert about("sign-in"), f"{route} signs in unlogged"
        if any(before[table] != after[table] for table in (tables.users, tables.grants)):
            assert about("role-change"), f"{route} changes access unlogged"

    def _rows(self):
        with self.store.read() as db:
            return {
                table: set() if table is tables.learner_facts else _rows_of(db, table)
                for table in (*BY_LEARNER, tables.users, tables.grants)
            }


def _rows_of(db, table):
    """Each row after its learner, as SQLite gives it: converting values is slow."""
    learner = "learner" if "learner" in table.c else "NULL"
    return set(db.connection.driver_connection.execute(f'SELECT {learner}, * FROM "{table.name}"'))
