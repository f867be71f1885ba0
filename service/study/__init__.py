"""The trust study: its pages for managers and learners, and its report."""
