"""Find which sessions read or changed which files."""
