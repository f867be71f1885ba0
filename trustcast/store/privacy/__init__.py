"""A learner's consent, export and erasure."""
