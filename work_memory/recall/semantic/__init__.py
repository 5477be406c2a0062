"""Search by meaning. It needs the `semantic` extra, and is loaded only once `work-memory embed` has turned it on."""
