"""The Open University Learning Analytics Dataset: a zip or a folder of its tables."""
