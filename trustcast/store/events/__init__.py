"""Writing and reading events, with their imports, offsets and quarantine."""
