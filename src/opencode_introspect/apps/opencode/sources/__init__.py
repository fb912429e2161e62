"""One source for each way in which OpenCode keeps sessions. None of them writes."""
