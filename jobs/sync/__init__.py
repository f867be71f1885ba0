"""Keeping the store in step with Moodle's database."""
