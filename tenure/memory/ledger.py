"""What an export or an import must remember about each node, kept on disk so that memory stays flat."""

import sqlite3


class Ledger:
    """A map of ids, never of content. SQLite deletes its file when it is closed or the process ends."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def put(self, key: str, value: str = "") -> None:
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", (key, value))

    def get(self, key: str) -> str | None:
        found = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return None if found is None else str(found[0])

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def close(self) -> None:
        self._database.close()
