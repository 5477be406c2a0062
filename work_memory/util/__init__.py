"""Plumbing that knows nothing of memory: files and locks, paths, mounts and child processes."""
