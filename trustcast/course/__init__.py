"""What defines a course: its calendar, classes, timetable and settings."""
