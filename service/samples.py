"""What each source of metrics yields."""

# A metric's name without its prefix, its labels, and its value; None gives no series.
Sample = tuple[str, dict[str, str], float | None]
