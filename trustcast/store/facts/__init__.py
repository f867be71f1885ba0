"""Facts about learners: their sources, keeping them, and reading them for a page."""
