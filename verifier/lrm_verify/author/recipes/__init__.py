"""Recipes that turn a kind of log into a result set.

Each module has `recognises(log) -> bool`, which looks at content and not at names, and
`draft(logs, fixtures) -> list[Draft]`.
"""
