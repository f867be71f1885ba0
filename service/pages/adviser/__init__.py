"""The pages for advisers, who follow their own learners across courses."""
