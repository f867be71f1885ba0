"""Formatting shared by pages, reports and the command line."""
