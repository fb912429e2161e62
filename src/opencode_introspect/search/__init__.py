"""Search the text of all sessions.

`query` is the entry point. It checks the arguments, and runs one of three searches:

- `exact` lists the newest matches of a literal text or a regular expression.
- `by_session` lists the sessions with such matches.
- `ranking` lists the sessions that best answer a `question`, by the arithmetic in `scoring`.

The index stores all searchable text in compressed `blocks`, in three `layers`. A search uses
`signatures` to skip the blocks that cannot match, and scans the rest (`block_scan`) with one of the
`matchers`. A ranked search also has an inverted index of `passages`.
"""
