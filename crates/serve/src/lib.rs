//! omac's MCP server.
