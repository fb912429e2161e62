"""Which sessions read or changed which files."""
