"""A gradebook's own totals: how they are made, and what they say of the course file."""
