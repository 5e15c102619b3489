"""A small stabilizer, and it is right. Its tests are what is weak."""

THRESHOLD = 4


def neighbours(grid: list[list[int]], row: int, column: int) -> list[tuple[int, int]]:
    around = [(row - 1, column), (row, column + 1), (row + 1, column), (row, column - 1)]
    return [(r, c) for r, c in around if 0 <= r < len(grid) and 0 <= c < len(grid[0])]


def unstable(grid: list[list[int]]) -> list[tuple[int, int]]:
    return [(r, c) for r, row in enumerate(grid) for c, height in enumerate(row) if height >= THRESHOLD]


def stabilize(start: list[list[int]]) -> list[list[int]]:
    grid = [list(row) for row in start]
    while cells := unstable(grid):
        for row, column in cells:
            grid[row][column] -= 4
            for r, c in neighbours(grid, row, column):
                grid[r][c] += 1
    return grid


def is_stable(grid: list[list[int]]) -> bool:
    return not unstable(grid)
