"""The index: a catalog of sessions, plus tables that make each feature fast.

Everything in it is computed from the archive, so deleting it costs only time. This package has the
catalog and keeps the index up to date. Each feature declares its own tables: see `features`.
"""
