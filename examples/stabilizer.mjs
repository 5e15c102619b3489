// A stabilizer for `harness check --command`: reads ROWS COLS and the rows, prints the final rows.
import { readFileSync } from "node:fs";

const [, ...heights] = readFileSync(0, "utf8")
  .trim()
  .split("\n")
  .map((line) => line.split(" ").map(Number));

const worklist = heights.flatMap((cells, row) => cells.map((_, column) => [row, column]));
while (worklist.length) {
  const [row, column] = worklist.pop();
  const times = Math.floor(heights[row][column] / 4);
  if (!times) continue;
  heights[row][column] %= 4;
  for (const [r, c] of [[row - 1, column], [row, column + 1], [row + 1, column], [row, column - 1]]) {
    if (heights[r]?.[c] === undefined) continue;
    heights[r][c] += times;
    if (heights[r][c] >= 4) worklist.push([r, c]);
  }
}
console.log(heights.map((cells) => cells.join(" ")).join("\n"));
