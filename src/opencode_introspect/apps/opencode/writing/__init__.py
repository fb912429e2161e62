"""Turn archived records into rows that OpenCode accepts, and put them in its database."""
