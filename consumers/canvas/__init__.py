"""Canvas's exports."""
