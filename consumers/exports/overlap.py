"""Telling another course's export from this one's, by the learners whom they share."""

from collections.abc import Collection

from trustcast.errors import InputError

# With fewer learners than this on either side, sharing none of them says too little.
_MIN_LEARNERS = 8
_MIN_SHARE = 0.25
HOW_TO_INSIST = "give import --new-learners, or set reading.new_learners"


def is_slight(shared: int, listed: int, known: int) -> bool:
    """The share is of the smaller side, so that one group's export and a large intake pass."""
    smaller = min(listed, known)
    return smaller >= _MIN_LEARNERS and shared < _MIN_SHARE * smaller


def check(source: str, listed: Collection[str], known: Collection[str], year: str) -> None:
    shared = len(set(listed) & set(known))
    if is_slight(shared, len(listed), len(known)):
        raise InputError(
            f"{source} looks like another course's or year's export: {shared:,} of its "
            f"{len(listed):,} learners are among the {len(known):,} of {year}. It has "
            f"{min(set(listed) - set(known))!r}, and the store has {min(known)!r}. If they are a "
            f"new group of this course, {HOW_TO_INSIST}"
        )
