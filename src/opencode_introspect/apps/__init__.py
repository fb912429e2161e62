"""The coding agents whose sessions are read. Each has one folder here."""
