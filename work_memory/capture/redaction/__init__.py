"""Finds secrets in text and replaces them. `redactor.Redactor` is the way in."""
