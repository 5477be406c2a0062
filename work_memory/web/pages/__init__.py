"""The pages, by job. Each module has its `ROUTES`, and each endpoint runs in a worker thread."""
