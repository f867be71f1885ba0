"""`migrate`, `backup` and `restore`: looking after the store."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.app import app


@app.command()
def migrate() -> None:
    """Make the store, or bring it up to date."""
    from jobs import facts
    from service.context import Context

    context = Context.open(create=True)
    facts.refresh(context.store, context.settings.options)
    print(f"The store {context.store} is up to date.")


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file to hold the copy.")]) -> None:
    """Copy the store as it is at one moment, even while the service runs."""
    from service import settings
    from service.context import command_actor
    from trustcast.store.access_log import inbox
    from trustcast.store.access_log.recorder import Recorder
    from trustcast.store.backup import back_up
    from trustcast.store.database import Store

    # Not migrated, so that the version which wrote the store can still use the copy.
    store = Store(settings.load().database_url.get_secret_value(), create=False, migrate=False)
    if has_log := store.is_current():
        inbox.file_unless_busy(store)
    back_up(store, file)
    if has_log:
        Recorder(store, command_actor()).download("backup of the whole store")
    print(f"Backed up {store} to {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `backup`.")],
) -> None:
    """Make a backup the store, and keep the one replaced. Stop the service first."""
    from service import settings
    from service.context import Context
    from trustcast.store.restore import procedure

    print(*procedure.restore(settings.load().database_url.get_secret_value(), file), sep="\n")
    context = Context.open()
    context.command_log.record("change", "store restored from a backup")
    context.store.engine.dispose()
