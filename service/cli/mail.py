"""`trustcast mail`."""

import typer

from service.cli.app import app

mail = typer.Typer(no_args_is_help=True, help="Retry e-mails that the mail server rejected.")
app.add_typer(mail, name="mail")


@mail.command()
def retry() -> None:
    """Put rejected e-mails back in the outbox, once the cause is mended."""
    from service.context import Context
    from trustcast.store import outbox

    with Context.open().store.write() as db:
        count = outbox.retry_rejected(db)
    print(f"E-mails put back in the outbox: {count}")
