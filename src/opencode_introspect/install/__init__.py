"""Install and uninstall the skill, the MCP server, the OpenCode plugin and the daily timer."""
