"""Findings, repair plans and the journal for undo, for any app."""
