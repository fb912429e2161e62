"""General helpers for files, SQLite, JSON and formatting. They know nothing about sessions."""
