"""A user's own source and pytest tests, as the subject of an audit."""
