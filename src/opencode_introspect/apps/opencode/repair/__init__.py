"""Plan changes to OpenCode's data, carry them out, and undo them. Only `executor` writes rows."""
