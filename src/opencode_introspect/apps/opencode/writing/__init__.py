"""Turn archived records into rows that OpenCode accepts, and put them in its database.

`restorable` chooses the records, `bundles` builds their rows, and `sessions` writes those through
`database`, which logs each change for undo.
"""
