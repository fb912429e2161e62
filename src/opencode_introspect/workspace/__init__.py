"""Open the archive and the index, keep them up to date, and resolve names."""
