"""What the store keeps about the Moodle site that it follows."""
