"""What the store keeps for forms: drafts of unsent ones, and receipts for sent ones."""
