"""The studio: a local page for editions, the rule and a growing pile. All toppling happens in Python."""
