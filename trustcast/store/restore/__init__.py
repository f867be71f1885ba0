"""Making a backup the store again, without undoing what was revoked, erased or mailed since."""
