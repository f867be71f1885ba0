"""The addresses that pages link to."""

import hashlib
from urllib.parse import quote, urlencode

from trustcast.events.batch import YearId
from trustcast.store.auth.launches import Launch


def link(path: str, /, **query: object) -> str:
    """A path with those of `query` that are set.

    >>> link("/sign-in", next="/a b", page=None)
    '/sign-in?next=%2Fa+b'
    """
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def year_link(name: YearId, page: str = "", /, **query: object) -> str:
    """The address of one of a year's pages.

    >>> year_link(YearId("Art & design", "2026/27"), "learners")
    '/courses/Art%20%26%20design/2026%2F27/learners'
    """
    course, year = (quote(part, safe="") for part in name)
    return link(f"/courses/{course}/{year}/{page}".removesuffix("/"), **query)


def landing_link(launch: Launch) -> str:
    """Where a launch from a learning platform leads."""
    return year_link(launch.year_id, "me" if launch.learner else "calls")


def learner_link(name: YearId, learner: str, /, **query: object) -> str:
    """Where a teacher sees one learner."""
    return year_link(name, f"learners/{quote(learner, safe='')}", **query)


def advisee_link(learner: str) -> str:
    """Where an adviser sees one learner."""
    return f"/advisees/{quote(learner, safe='')}"


def call_anchor(learner: str) -> str:
    """The place of a learner's call on a list, in letters that suit any address."""
    return f"call-{hashlib.sha256(learner.encode()).hexdigest()[:10]}"
