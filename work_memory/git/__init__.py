"""Reading git: which repository a folder is in, a checkout's own files, and running the program."""
