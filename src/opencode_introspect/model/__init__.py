"""The types that every app and feature shares, tied to no single app. Nothing here does I/O."""
