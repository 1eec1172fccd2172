"""Checks for a reviewer that go beyond the archive agreeing with itself."""
