"""The queue of weekly runs, and the results that they publish."""
