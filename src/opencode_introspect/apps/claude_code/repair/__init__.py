"""Plan changes to Claude Code's files, write them with a journal, and undo them."""
