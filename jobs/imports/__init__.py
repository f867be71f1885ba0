"""Importing files, and retrying quarantined events."""
