"""The record of who saw, downloaded, changed or erased learners' data."""
