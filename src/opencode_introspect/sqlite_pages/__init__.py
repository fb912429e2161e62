"""Read rows directly from the bytes of a SQLite file, however damaged it is.

The format is described at https://sqlite.org/fileformat2.html. From the bottom up:

- `raw_files` reads bytes, `wal` indexes the WAL's frames, and `geometry` finds the page size.
- `image` gives access to every version of every page. It defines *page version* and *view*.
- `page` parses a b-tree page, and `rows` parses a record.
- `cells` finds the records in a page, including deleted ones, and follows their overflow pages.
- `trees` reads the schema and walks tables. `reachability` finds the rows that are live.
"""
