"""Single sign-on by OpenID Connect, and launches from a learning platform by LTI 1.3."""
