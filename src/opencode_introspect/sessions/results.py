"""The keys by which sessions can be sorted."""

SORT_KEYS = ("updated", "created", "cost", "turns", "messages", "title", "project")
