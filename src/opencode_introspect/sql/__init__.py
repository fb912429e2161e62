"""Run read-only SQL over five views. They are virtual tables in an empty in-memory database."""
