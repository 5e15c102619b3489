"""`check`: whether someone else's stabilizer is right, and what is wrong with it."""
