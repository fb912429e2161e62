"""The viewer: a local web server whose pages show what `History` returns."""
