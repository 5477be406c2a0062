"""The checks of `work-memory doctor`."""
