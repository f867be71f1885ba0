"""One week's inference, its validation, and the table of predictions."""
