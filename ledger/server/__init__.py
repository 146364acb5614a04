"""The MCP server. It translates calls and results, and decides nothing."""
