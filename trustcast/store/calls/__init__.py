"""The weekly lists of calls, and the contacts that they lead to."""
