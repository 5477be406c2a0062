"""The one ranker, and the signals that it weighs."""
