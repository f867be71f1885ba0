"""The tables behind forms. A change needs a migration."""

import sqlalchemy as sa

from trustcast.store.schema import UtcDateTime, metadata, required

# What someone has entered in a form and not sent.
drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("owner", sa.Text, index=True),
    required("action", sa.Text),
    sa.Column("learner", sa.Text),  # whom it is about
    required("saved_at", UtcDateTime),
    sa.Column("fields", sa.JSON(none_as_null=True)),  # null once the form is sent
    sa.Column("sent_from", sa.Text),  # the copy of the form that was sent
)

# A form that is being handled, or has been. Only the form itself can decrypt `answer`.
receipts = sa.Table(
    "form_receipts",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    required("expires_at", UtcDateTime, index=True),
    sa.Column("answer", sa.Text),
)
