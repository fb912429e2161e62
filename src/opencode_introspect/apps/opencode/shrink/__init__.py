"""Give back the disk space that OpenCode does not need.

`plan` decides what to do, from what `space` and `leftovers` measure. `applying` then runs it:

1. It archives and salvages, and `old_sessions` proves that each session to take out can come back.
2. `rewrite` copies the database to a work file, with the events that `event_diffs` has trimmed.
3. `swap` puts that file in the database's place, with the old owner and mode (`access`).

`notes` remembers what was taken out, for `verdicts` and `findings`, which are parts of `doctor`.
`extra_rows` is a part of `restore`, and `undo` of `undo`.
"""

#: The command's name in the journal.
COMMAND = "shrink"
