"""All knowledge of Claude Code: finding, reading and writing its transcripts."""

NAME = "claude-code"
