"""Past years run again in memory."""
