"""Sets of integers, held as sorted half-open ranges that neither overlap nor touch."""

from bisect import bisect_right


class Intervals:
    def __init__(self, ranges=()):
        self.ranges = []
        for start, stop in sorted(ranges):
            if start >= stop:
                continue
            if self.ranges and start <= self.ranges[-1][1]:
                first, last = self.ranges.pop()
                start, stop = first, max(last, stop)
            self.ranges.append((start, stop))

    def __eq__(self, other):
        return self.ranges == other.ranges

    def __len__(self):
        return sum(stop - start for start, stop in self.ranges)

    def __iter__(self):
        for start, stop in self.ranges:
            yield from range(start, stop)

    def __contains__(self, number):
        index = bisect_right(self.ranges, (number, float("inf")))
        return index > 0 and number < self.ranges[index - 1][1]

    def __or__(self, other):
        return Intervals(self.ranges + other.ranges)

    def __and__(self, other):
        common, mine, theirs = [], 0, 0
        while mine < len(self.ranges) and theirs < len(other.ranges):
            one, another = self.ranges[mine], other.ranges[theirs]
            common.append((max(one[0], another[0]), min(one[1], another[1])))
            if one[1] < another[1]:
                mine += 1
            else:
                theirs += 1
        return Intervals(common)

    def __sub__(self, other):
        return self & other.complement(*self.bounds())

    def __le__(self, other):
        return self & other == self

    def bounds(self):
        return (self.ranges[0][0], self.ranges[-1][1]) if self.ranges else (0, 0)

    def complement(self, low, high):
        edges = [low, *(min(max(edge, low), high) for each in self.ranges for edge in each), high]
        return Intervals(zip(edges[::2], edges[1::2], strict=True))

    def shifted(self, offset):
        return Intervals((start + offset, stop + offset) for start, stop in self.ranges)

    def __str__(self):
        return ",".join(f"{start}:{stop}" for start, stop in self.ranges)

    @classmethod
    def parse(cls, text):
        return cls(tuple(map(int, part.split(":"))) for part in text.split(",") if part)
