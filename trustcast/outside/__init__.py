"""A school's own models: what they sent, judged by our beliefs, which never read it."""
