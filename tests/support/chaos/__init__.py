"""A year on a deployment that is broken in many ways, beside one that is left alone."""
