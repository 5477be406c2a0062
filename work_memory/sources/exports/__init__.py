"""Files that a user brings: exports of web chats, and generic JSON or text."""
