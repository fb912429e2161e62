"""Look at one of OpenCode's databases, read-only: what state it is in, and which rows are bad."""
