"""The MCP server. `command.main` runs it, and `server.build_server` makes one for a service."""
