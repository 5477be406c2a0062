"""The SQLite index, which is derived from the archive. All of the store's SQL is here or beside it."""
