"""Export sessions as Markdown, HTML, JSONL or an app's own format."""
