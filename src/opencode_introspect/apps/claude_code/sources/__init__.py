"""Find Claude Code's files, and read them as raw records."""
