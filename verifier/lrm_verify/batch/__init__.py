"""Verify many submissions at once."""
