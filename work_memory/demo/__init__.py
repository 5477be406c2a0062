"""A small made-up history, to try the product without touching one's own."""
