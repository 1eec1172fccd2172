"""Verify many submissions at once. One that is bad or endless costs only its own line."""
