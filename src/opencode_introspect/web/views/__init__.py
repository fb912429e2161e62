"""One module for each view. Its functions turn a `PageRequest` into a response."""
