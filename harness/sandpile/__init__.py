"""All that knows of sand: the reference as a subject, `check`, large piles, editions and the studio."""
