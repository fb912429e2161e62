"""Inspect OpenCode's stores without changing them: their state, schema and invalid rows."""
