"""Files, folders and zips, read as batches of events."""
