"""Copy new history into the archive, from the apps, from files and from backups."""
