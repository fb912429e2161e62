"""Read history out of a damaged database file, without asking SQLite."""
