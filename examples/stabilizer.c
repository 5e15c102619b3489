/* A stabilizer for `harness check --command`: reads ROWS COLS and the rows, prints the final rows. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    long rows, columns;
    if (scanf("%ld %ld", &rows, &columns) != 2 || rows < 1 || columns < 1) return 1;

    /* A ring of cells that never topple is the sink, so no neighbour needs a bounds check. */
    long width = columns + 2;
    long long *heights = calloc((rows + 2) * width, sizeof *heights);
    if (!heights) return 1;
    for (long row = 1; row <= rows; row++)
        for (long column = 1; column <= columns; column++)
            if (scanf("%lld", &heights[row * width + column]) != 1) return 1;

    for (int toppled = 1; toppled;) {
        toppled = 0;
        for (long row = 1; row <= rows; row++)
            for (long column = 1; column <= columns; column++) {
                long long *cell = &heights[row * width + column], times = *cell / 4;
                if (!times) continue;
                *cell %= 4;
                cell[-width] += times;
                cell[1] += times;
                cell[width] += times;
                cell[-1] += times;
                toppled = 1;
            }
    }

    for (long row = 1; row <= rows; row++)
        for (long column = 1; column <= columns; column++)
            printf("%lld%c", heights[row * width + column], column < columns ? ' ' : '\n');
    free(heights);
    return 0;
}
