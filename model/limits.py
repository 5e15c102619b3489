"""Within these limits every count fits 64 bits: see "Limits" in docs/model.md. They need no numpy."""

MAX_SIDE = 32_768
MAX_CELLS = 8_192 * 8_192
MAX_GRAINS = 10**12
