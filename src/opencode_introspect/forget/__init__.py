"""Remove a session for good, and name the copies that remain."""
