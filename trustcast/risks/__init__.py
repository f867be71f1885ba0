"""Two risks beside the classes: not passing, and withdrawing within four weeks."""
