"""Whom to call each week. The service and a replay both use `selection.select`."""
