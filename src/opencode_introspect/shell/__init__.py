"""Parse a command line to find the programs that it runs and the files that they change."""
