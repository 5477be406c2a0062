"""From history files to the store: finding them, reading them, and writing what they hold."""
