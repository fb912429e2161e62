"""Turn the archived records of a Claude Code session into a transcript."""
