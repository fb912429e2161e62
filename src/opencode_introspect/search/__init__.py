"""Search the text of all sessions.

The index stores all searchable text in compressed blocks (`blocks`). A search uses `signatures` to
skip the blocks that cannot match, and scans the rest (`block_scan`) with a matcher.
A ranked search (`ranking`) also has an inverted index of `passages`.
"""
