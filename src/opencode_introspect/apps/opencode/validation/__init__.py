"""What OpenCode accepts in a stored record: declared once, then checked, screened and mended."""
