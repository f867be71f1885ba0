"""The pages for managers and administrators."""
