"""The commands that keep the archive: `sync`, `backup` and `forget`."""
