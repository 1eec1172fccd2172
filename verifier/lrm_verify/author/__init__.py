"""What an author does to a study: start it, freeze it, record into it and seal it."""
