"""Say what was found, to people and to programs."""
