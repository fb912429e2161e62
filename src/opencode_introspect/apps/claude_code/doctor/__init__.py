"""Find out why a Claude Code session is missing, will be deleted, or does not go on."""
