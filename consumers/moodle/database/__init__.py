"""Reading Moodle's own database, which is never written to."""
