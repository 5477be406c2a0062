"""Finding events: query parsing, filters, ranking and recursive recall."""
