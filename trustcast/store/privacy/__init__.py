"""A learner's consent, export and erasure, and the retention of closed years."""
