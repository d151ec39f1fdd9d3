"""The audit of a user's model: its analysis, its findings and their wording."""
