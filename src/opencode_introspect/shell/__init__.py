"""Parse a command line to find which programs it runs and which files they change."""
