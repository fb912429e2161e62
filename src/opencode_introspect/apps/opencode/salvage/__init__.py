"""Recover sessions from the pages of a damaged or emptied OpenCode database, without SQLite.

`into_archive` runs these steps:

1. `page_scan` reads every page. `row_finder` recognises OpenCode's rows, using `row_shapes` and
   `column_orders`, and `row_locations` remembers where each session's rows are.
2. For each session, `page_scan` reads those rows. `page_reuse` rejects a row whose end may have
   been overwritten, and `truncated_json` keeps the start of such a row.
3. `row_versions` picks the newest version of each row. `events` adds versions from the event log.
4. `additions` keeps what is not `already_archived`, and `found_records` gives it to the archive.

`quick_check` and `session_tables` are quick checks for `doctor`. They archive nothing.
"""
