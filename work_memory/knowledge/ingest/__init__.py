"""Knowledge taken in from outside: git history, instruction files and other memory tools."""
