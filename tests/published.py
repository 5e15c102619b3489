"""Figures from outside the project, each with its source."""

# https://rosettacode.org/wiki/Abelian_sandpile_model/Identity
SMALL_CASES = [
    ([[4, 3, 3], [3, 1, 2], [0, 2, 3]], [[2, 1, 0], [0, 3, 3], [1, 2, 3]]),
    ([[3, 3, 3], [3, 1, 2], [0, 2, 3]], [[3, 3, 3], [3, 1, 2], [0, 2, 3]]),
    ([[5, 4, 5], [4, 3, 4], [5, 4, 5]], [[3, 3, 3], [3, 3, 3], [3, 3, 3]]),
]

# https://oeis.org/A259013: the fewest grains on the centre of side 1, 3, 5, ... that lose one to the sink.
FIRST_SPILLS = [
    4, 16, 44, 88, 144, 208, 320, 408, 512, 672, 788, 948, 1096, 1288, 1552, 1768, 1960, 2208, 2456,
    2708, 3028, 3384, 3648, 3964, 4348, 4728, 5076, 5448, 5884, 6308, 6708, 7176, 7644, 8240, 8664,
    9132, 9764, 10276, 10816, 11404, 11992, 12516, 13264, 13816, 14388,
]  # fmt: skip

# https://oeis.org/A307652: the grains in the group identity, stab(6 - stab(6)), of side 2, 3, 4, ...
IDENTITY_TOTALS = [
    8, 12, 40, 52, 72, 88, 136, 160, 216, 244, 320, 356, 408, 448, 544, 592, 704, 756, 888, 948, 1088,
    1156, 1304, 1376, 1504, 1584, 1736, 1820, 1984, 2076, 2288, 2384, 2536, 2640, 2912, 3024, 3200,
    3316, 3624, 3748, 3976, 4104, 4392, 4528, 4824, 4968, 5216, 5364, 5664, 5820, 6088, 6248, 6616,
]  # fmt: skip
IDENTITIES = {
    2: [[2, 2], [2, 2]],
    3: [[2, 1, 2], [1, 0, 1], [2, 1, 2]],
    4: [[2, 3, 3, 2], [3, 2, 2, 3], [3, 2, 2, 3], [2, 3, 3, 2]],
    5: [[2, 3, 2, 3, 2], [3, 2, 1, 2, 3], [2, 1, 0, 1, 2], [3, 2, 1, 2, 3], [2, 3, 2, 3, 2]],
}

# Allen Downey, ThinkComplexity2 at f0417b35ca, soln/chap08.ipynb: (side, every cell's level, topplings).
TOPPLING_TOTALS = [(20, 10, 53336), (131, 22, 211320220)]

# Computed, not published; three independent programs agree on every cell.
# (grains, side, topplings, cells of each height, SHA-256 of the heights as bytes by rows)
CENTER_PILES = [
    (
        100000,
        233,
        178641503,
        [14665, 3496, 11880, 24248],
        "ad41bb33f78d1d1f854436cdf6a94c72584e3d5df9d263330d8b7966aacb33c9",
    ),
    (
        262144,
        375,
        1214086102,
        [38293, 7984, 28884, 65464],
        "f8691445910482ee8b5bbd3a9fd25a918c4c9048b1edeadea16a60b7fd365cb9",
    ),
]
