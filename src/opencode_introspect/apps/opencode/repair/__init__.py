"""Plan changes to OpenCode's data, carry them out, and undo them.

`plans` decides what to do, `applying` takes a plan through all its stages, and `executor` writes
it. `undo` reverses it from the journal.
"""
