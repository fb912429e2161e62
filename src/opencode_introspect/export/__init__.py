"""Sessions as files: Markdown, HTML, JSONL and OpenCode's own format."""
