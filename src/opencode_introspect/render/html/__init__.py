"""Render sessions as HTML. The viewer and the HTML export share these templates."""
