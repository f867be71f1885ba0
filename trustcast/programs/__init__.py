"""Trust for a program: the tallies of a set of courses, pooled by calendar week."""
