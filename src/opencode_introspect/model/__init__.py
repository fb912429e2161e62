"""The types that every app and feature shares, in terms of no one app. Nothing here does I/O."""
