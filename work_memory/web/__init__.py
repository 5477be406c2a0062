"""The local page for browsing and curating memory, rendered on the server."""
