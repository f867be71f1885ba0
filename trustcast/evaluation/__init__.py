"""Predictions, ours or anyone's, compared with the true classes."""
