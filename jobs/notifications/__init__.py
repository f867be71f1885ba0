"""Telling people: deciding on a message, composing it, and sending it by e-mail or to a channel."""
