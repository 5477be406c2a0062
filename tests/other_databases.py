"""Writing other programs' SQLite files, for the sources that read them."""

import sqlite3
from contextlib import closing


def execute(path, statement, *parameters):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(statement, parameters)
