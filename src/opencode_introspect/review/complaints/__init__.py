"""The ways in which a prompt says or shows that the work before it does not work."""
