"""Summarise the work of each session within a span of time, for `list --detail`."""
