"""Write a copy of another app's session to Claude Code."""
