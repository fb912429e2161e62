"""Describe which records OpenCode accepts, and check and fix records against that.

`shapes` is a small schema language, and `v1` and `v2` use it to describe each generation. `records`
checks a row, `sql_prefilter` does a quick first check in SQL, and `fixing` corrects it.
"""
