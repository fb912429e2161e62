"""Read a command line: the programs that it runs, and the files that they change."""
