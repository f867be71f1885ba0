"""What the routes that take events share: senders' credentials, and the queue to the store."""
