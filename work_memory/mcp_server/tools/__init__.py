"""The server's tools, and how one is defined."""
