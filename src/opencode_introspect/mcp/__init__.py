"""The MCP server. It offers `History` as read-only tools, whose answers fit a token budget."""
