// The Growth view. The page holds the heights and paints them; the server does every toppling.
import { ask, byId, element, number, paint, rgb } from "./page.js";

const MILESTONE = 100_000;
const colours = byId("key").dataset.colours.split(" ");
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
let pile;
let request = null;

function show() {
  paint(byId("pile"), pile.heights, pile.columns, colours.map(rgb));
  // Counted from the cells on show, so that the two sides of the equation are found independently.
  let held = 0;
  for (let index = 0; index < pile.heights.length; index++) held += pile.heights[index];
  const sign = pile.grains === held + pile.lost ? "=" : "≠";
  byId("grain-count").textContent = number(pile.grains);
  byId("growth-conservation").textContent =
    `${number(pile.grains)} added ${sign} ${number(held)} on the lattice + ${number(pile.lost)} lost to the sink`;
}

async function following(from, signal) {
  const remaining = MILESTONE - (from.grains % MILESTONE);
  const grains = reducedMotion.matches ? remaining : Math.min(Number(byId("speed").value), remaining);
  const query = { rows: from.rows, columns: from.columns, grains, ...(grains === remaining && { hash: "" }) };
  const response = await ask("grow", query, { body: from.heights, signal });
  const { lost, hash } = JSON.parse(response.headers.get("X-Frame"));
  const heights = new Uint8Array(await response.arrayBuffer());
  return { ...from, heights, hash, grains: from.grains + grains, lost: from.lost + lost };
}

export function stop() {
  request?.abort();
  request = null;
  byId("toggle").textContent = pile.grains ? "Resume" : "Start";
}

async function start() {
  const { signal } = (request = new AbortController());
  byId("toggle").textContent = "Stop";
  byId("growth-status").textContent = "";
  try {
    let painted = Promise.resolve();
    do {
      // The server works on the next frame while the screen catches up with this one.
      const [next] = await Promise.all([following(pile, signal), painted]);
      signal.throwIfAborted();
      pile = next;
      show();
      painted = new Promise(requestAnimationFrame);
    } while (!pile.hash);
    byId("growth-status").textContent =
      `Paused at ${number(pile.grains)} grains, with every frame certified. Resume goes on. Heights hash: ${pile.hash}`;
  } catch (error) {
    if (signal.aborted) return;
    byId("growth-status").textContent = `error: ${error.message}`;
  }
  stop();
}

function reset() {
  const [rows, columns] = byId("shape").value.split("x").map(Number);
  pile = { rows, columns, heights: new Uint8Array(rows * columns), grains: 0, lost: 0 };
  byId("growth-status").textContent = "";
  stop();
  show();
}

for (const [height, colour] of colours.entries()) {
  const swatch = element("span");
  swatch.style.background = colour;
  byId("key").append(element("li", {}, swatch, String(height)));
}
byId("toggle").addEventListener("click", () => (request ? stop() : start()));
byId("shape").addEventListener("change", reset);
byId("restart").addEventListener("click", () => {
  reset();
  start();
});
reset();
