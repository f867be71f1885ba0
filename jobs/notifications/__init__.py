"""Alert e-mails: deciding on one, composing it and sending it."""
