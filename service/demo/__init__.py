"""Shortcuts that work only while the store holds the simulated school and nothing else."""
