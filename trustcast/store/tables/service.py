"""The service's own keys and its outgoing mail."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required, serial

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("secret", sa.LargeBinary),
)

outbox = sa.Table(
    "outbox",
    metadata,
    serial(),
    required("at", UtcDateTime),
    required("message_id", sa.Text),
    required("recipients", sa.JSON),
    required("subject", sa.Text),
    required("text", sa.Text),
    sa.Column("html", sa.Text),
    required("attempts", sa.Integer, default=0),
    required("not_before", sa.Float, default=0),
    sa.Column("error", sa.Text),
    sa.Column("sent_at", UtcDateTime, index=True),
    sa.Column("rejected_at", UtcDateTime),  # it failed for good, and is not tried again
    sa.Column("channel", sa.Text),  # its name in the settings; null for an e-mail
    sa.Column("unsubscribe", sa.Text),  # the address for List-Unsubscribe
)

# Hashes of users, tokens and the like that a restore lost because they came after its backup.
# A later restore must not take their absence for a revocation.
restore_losses = sa.Table("restore_losses", metadata, required("digest", sa.Text, primary_key=True))
