"""Scheduling and publishing the weekly runs."""
