// The Growth view. The page holds the heights and paints them; the server does every toppling.
import { valuesOf } from "./address.js";
import { ask, byId, element, number, paint, rgb } from "./page.js";

const MILESTONE = 100_000;
const colours = byId("key").dataset.colours.split(" ");
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
export const fields = [byId("shape"), byId("speed")];
export const values = () => valuesOf(fields);
// One for each lattice, so that looking through the list loses none.
const piles = new Map();
let pile;
let request = null;

function draw() {
  paint(byId("pile"), pile.heights, pile.columns, colours.map(rgb));
  // Counted from the cells on show, so that the two sides of the equation are found independently.
  let held = 0;
  for (let index = 0; index < pile.heights.length; index++) held += pile.heights[index];
  const sign = pile.grains === held + pile.lost ? "=" : "≠";
  byId("grain-count").textContent = number(pile.grains);
  byId("growth-conservation").textContent =
    `${number(pile.grains)} added ${sign} ${number(held)} on the lattice + ${number(pile.lost)} lost to the sink`;
  byId("growth-status").textContent = pile.hash
    ? `Paused at ${number(pile.grains)} grains, with every frame certified. Resume goes on. ` +
      `Heights hash of ${pile.rows} × ${pile.columns}: ${pile.hash}`
    : "";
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

export function pause() {
  request?.abort();
  request = null;
  byId("toggle").textContent = pile?.grains ? "Resume" : "Start";
  if (pile) draw();
}

async function start() {
  const { signal } = (request = new AbortController());
  byId("toggle").textContent = "Pause";
  const next = number(pile.grains - (pile.grains % MILESTONE) + MILESTONE);
  byId("growth-status").textContent = reducedMotion.matches ? `Growing to ${next} grains, in one step…` : "";
  try {
    let painted = Promise.resolve();
    do {
      // The server works on the next frame while the screen catches up with this one.
      const [next] = await Promise.all([following(pile, signal), painted]);
      signal.throwIfAborted();
      Object.assign(pile, next);
      draw();
      painted = new Promise(requestAnimationFrame);
    } while (!pile.hash);
  } catch (error) {
    if (signal.aborted) return;
    pause();
    byId("growth-status").textContent = `error: ${error.message}`;
    return;
  }
  pause();
}

export function show() {
  const shape = byId("shape").value;
  const [rows, columns] = shape.split("x").map(Number);
  if (!piles.has(shape)) piles.set(shape, { rows, columns, heights: new Uint8Array(rows * columns), grains: 0, lost: 0 });
  if (pile === piles.get(shape)) return;
  pile = piles.get(shape);
  pause();
}

for (const [height, colour] of colours.entries()) {
  const swatch = element("span");
  swatch.style.background = colour;
  byId("key").append(swatch, String(height));
}
byId("toggle").addEventListener("click", () => (request ? pause() : start()));
byId("shape").addEventListener("input", show);
byId("restart").addEventListener("click", () => {
  piles.delete(byId("shape").value);
  show();
  start();
});
