"""What programs are pooled from, and their results."""
