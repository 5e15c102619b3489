"""The reader of editions, written from the format's definition in docs/editions.md.

It imports nothing from `edition` and no stabilizer, preset or hash from the model, so that one
bug cannot sit on both sides. What it repeats of them, it repeats on purpose.
"""
