"""The MCP server. `transports.serve` runs it, and `server.build_server` makes one for a service."""
