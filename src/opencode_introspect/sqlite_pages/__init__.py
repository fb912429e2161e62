"""SQLite's file format (https://sqlite.org/fileformat2.html), read from any bytes at all."""
