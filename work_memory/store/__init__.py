"""The archive, its SQLite index, and everything that copies, merges or erases them."""
