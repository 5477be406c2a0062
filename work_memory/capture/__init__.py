"""How text becomes records: redaction, metadata extraction, repository identity and import."""
