"""Make backups, and delete old ones safely."""
