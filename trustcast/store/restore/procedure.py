"""The entry point of a restore, for either database."""

from datetime import UTC, datetime
from pathlib import Path

from trustcast.errors import InputError
from trustcast.store import address
from trustcast.store.restore import postgresql, sqlite

_DATABASES = {"sqlite": sqlite, "postgresql": postgresql}


def restore(database_url: str, backup: Path) -> list[str]:
    """Check the backup, make it the store, and keep the one replaced. Returns a report."""
    url = address.parse(database_url)
    with backup.open("rb") as file:
        start = file.read(len(sqlite.SIGNATURE))
    kind = next((name for name, each in _DATABASES.items() if start.startswith(each.SIGNATURE)), "")
    try:
        if not kind:
            raise InputError("It is not a file that `trustcast backup` wrote")
        if kind != url.get_backend_name():
            raise InputError(f"It is a backup of {kind}, and the store is {address.shown(url)}")
        kept_suffix = f".replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        report: list[str] = _DATABASES[kind].restore(url, backup, kept_suffix)
    except InputError as error:
        raise InputError(f"{backup} was not restored. {error}") from None
    return [f"Restored {backup} to {address.shown(url)}.", *report]
