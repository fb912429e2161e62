"""Search all text, and the part of the index that serves it."""
