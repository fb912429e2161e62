"""The command line: parse the arguments, call `History`, and print the rendered result."""
