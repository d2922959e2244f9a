"""The MCP server, on the official SDK: the extra relight[mcp]."""
