"""Read raw records from OpenCode's databases, JSON files and export files. Nothing here writes."""
