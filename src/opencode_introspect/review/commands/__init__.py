"""Decide whether the commands in a session passed or failed. Nothing is ever executed."""
