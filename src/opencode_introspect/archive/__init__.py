"""The archive: every raw record that was ever read, compressed, in one SQLite file.

`store` reads and writes its tables, `sync` fills it from a source, and `merge` from another
archive. `verify` finds damage. `remains`, `rebuild` and `replace` rescue a damaged file, and
migrate an old one. docs/archive.md describes the format.
"""
