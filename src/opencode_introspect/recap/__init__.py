"""Summarise a session, so that another one can continue its work."""
