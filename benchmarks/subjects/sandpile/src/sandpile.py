"""A stabilizer as one would write it for a class."""


def neighbours(row, column, rows, columns):
    around = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return [(r, c) for r, c in around if 0 <= r < rows and 0 <= c < columns]


def stabilize(grid):
    heights = [list(row) for row in grid]
    rows, columns = len(heights), len(heights[0])
    topplings = [[0] * columns for _ in range(rows)]
    waiting = [(r, c) for r in range(rows) for c in range(columns) if heights[r][c] >= 4]
    while waiting:
        row, column = waiting.pop()
        times, heights[row][column] = divmod(heights[row][column], 4)
        topplings[row][column] += times
        for r, c in neighbours(row, column, rows, columns):
            heights[r][c] += times
            if times and heights[r][c] >= 4:
                waiting.append((r, c))
    return heights, topplings


def add(first, second):
    summed = [[a + b for a, b in zip(one, other, strict=True)] for one, other in zip(first, second, strict=True)]
    return stabilize(summed)[0]


def grains(grid):
    return sum(map(sum, grid))


def lost(topplings):
    rows, columns = len(topplings), len(topplings[0])
    cells = [(r, c) for r in range(rows) for c in range(columns)]
    return sum(topplings[r][c] * (4 - len(neighbours(r, c, rows, columns))) for r, c in cells)


def is_stable(grid):
    return all(height < 4 for row in grid for height in row)
