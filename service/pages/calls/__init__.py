"""The week's calls: a person's own, and a course's."""
