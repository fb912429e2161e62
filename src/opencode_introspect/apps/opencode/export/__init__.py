"""Write a session as the file that `opencode import` takes, for either generation."""
