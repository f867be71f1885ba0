"""What the readers of files and of streams both use."""
