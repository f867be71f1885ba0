"""Moodle's exports."""
