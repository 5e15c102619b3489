// The Edition view. What is on show belongs to the pile that was last run, and is on offer only while the form holds that.
import { valuesOf, write } from "./address.js";
import { SERVER_GONE, ask, byId, element, paint, rgb } from "./page.js";

// The whole disc, where the command's own defaults spill.
const OPENING = { size: 49, grains: 3800, palette: "nocturne", scale: "percentile" };
const form = byId("recipe");
export const fields = [...form.querySelectorAll("input, select")];
const downloads = [...document.querySelectorAll("[data-file]")];
const typed = (part) => valuesOf([...byId(part).elements]);
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const MOST_CAP = 1_000_000_000;
let pile = {};
export const values = () => ({ ...pile, ...typed("look") });
let request = null;
let summary = null;
let drawn = null;
let told = ["", ""];
// The two parts of the recipe that the result, or the request under way, is for.
let asked = {};

function showStatus() {
  const isStale = !isSame(pile, typed("physics"));
  const isQuiet = !isStale || told[0] === "error" || !byId("cancel").disabled;
  const [state, words] = isQuiet ? told : ["", "The recipe has changed. Run it to see and prove the result."];
  byId("status").replaceChildren(...(state ? [element("b", {}, state), ": "] : []), words);
  form.closest("section").classList.toggle("stale", isStale || told[0] === "error");
  for (const button of downloads) button.disabled = !drawn || isStale;
  byId("how-to-verify").hidden = !drawn || isStale;
  byId("raise-cap").hidden = summary?.state !== "incomplete";
}

function say(state, words) {
  told = [state, words];
  showStatus();
}

function showProblems(problems = {}, within = fields) {
  for (const field of within) {
    byId(`${field.name}-problem`).textContent = problems[field.name] ?? "";
    field.ariaInvalid = String(field.name in problems);
  }
}

function offer(drawing) {
  drawn = drawing;
  byId("verify-command").textContent = drawn ? `harness verify ${nameOf("edition.svg")}` : "";
  showStatus();
}

const nameOf = (file) => file.replace(".", `-${drawn.recipeId}.`);

function setRunning(now) {
  byId("progress").hidden = byId("cancel").disabled = !now;
  byId("progress").removeAttribute("value");
}

function clearPicture() {
  const preview = byId("preview");
  const context = preview.getContext("2d");
  context.reset();
  Object.assign(context, { font: "44px sans-serif", textAlign: "center", fillStyle: getComputedStyle(preview).color });
  preview.ariaLabel = "The picture appears once it is proved";
  context.fillText(preview.ariaLabel, preview.width / 2, preview.height / 3);
  byId("arrays").hidden = byId("legend").hidden = true;
}

function forget() {
  summary = null;
  offer(null);
  setRunning(false);
  clearPicture();
  byId("ledger").hidden = true;
  byId("conservation").textContent = "";
}

// Runs `work` as the one current request, and shows its failure unless a newer one replaced it.
async function attempt(work, { leadsToProblem = false } = {}) {
  request?.abort();
  const { signal } = (request = new AbortController());
  showProblems();
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    setRunning(false);
    showProblems(error.problems);
    const bad = fields.find((field) => field.name in (error.problems ?? {}));
    // A refused recipe leaves the last picture where it is.
    if (!bad) clearPicture();
    say("error", bad ? "correct the marked fields" : error.message);
    if (leadsToProblem) bad?.focus();
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  const read = () => reader.read().catch(() => Promise.reject(new Error(SERVER_GONE)));
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function showSummary() {
  for (const name of ["schedules", "invariants", "mutants"]) {
    const row = ([head, ...cells]) =>
      element("tr", {}, element("th", { scope: "row" }, head), ...cells.map((cell) => element("td", {}, cell)));
    byId(name).replaceChildren(...summary[name].map(row));
  }
  byId("ledger").hidden = false;
}

async function prove(signal, physics = pile, onAccepted = () => {}) {
  const response = await ask("run", { ...physics, ...typed("look") }, { signal });
  asked.pile = pile = physics;
  forget();
  onAccepted();
  setRunning(true);
  let stage = "Starting";
  say("", `${stage}…`);
  for await (const message of messages(response)) {
    signal.throwIfAborted();
    if (message.error) throw new Error(message.error);
    if (message.conservation) byId("conservation").textContent = message.conservation;
    if (message.state) summary = message;
    if (message.total) Object.assign(byId("progress"), { max: message.total, value: message.done });
    if (message.stage && message.stage !== stage) say("", `${(stage = message.stage)}…`);
  }
  if (!summary) throw new Error("the run ended without a result");
  setRunning(false);
  showSummary();
  if (summary.state === "pass") await draw(signal);
  else say(summary.state, summary.conclusion);
}

// The server keeps only so many runs.
const redraw = (signal) => draw(signal).catch((error) => (error.status === 409 ? prove(signal) : Promise.reject(error)));

function runTypedPile() {
  const onAccepted = () => {
    write(values(), { isStep: true });
    // On a phone the picture lies above the form.
    byId("status").scrollIntoView({ block: "nearest" });
    byId("preview").scrollIntoView({ block: "nearest" });
  };
  attempt((signal) => prove(signal, typed("physics"), onAccepted), { leadsToProblem: true });
}

function reparsed(drawing) {
  const svg = new DOMParser().parseFromString(drawing.files["edition.svg"], "image/svg+xml");
  const sound =
    !svg.querySelector("parsererror") &&
    svg.getElementById("recipe")?.textContent === `recipe ${drawing.recipeId}` &&
    svg.getElementById("marks")?.childElementCount === drawing.shownCells;
  if (!sound) throw new Error("the picture did not parse as this edition, so it is not offered");
  return svg;
}

function showArrays({ palette, heights, levels, topLevel, difference, facts }) {
  const [ground, ink] = [rgb(palette.ground), rgb(palette.ink)];
  const ramp = Array.from({ length: topLevel + 1 }, (_, level) =>
    ground.map((channel, index) => Math.round(channel + ((ink[index] - channel) * level) / topLevel)),
  );
  paint(byId("heights"), heights.flat(), heights.length, palette.tones.map(rgb));
  paint(byId("odometer"), levels.flat(), heights.length, ramp);
  paint(byId("difference"), difference.flat().map(Math.sign), heights.length, [ground, ink]);
  byId("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  byId("difference-note").textContent = difference.flat().some(Boolean) ? "" : ": blank, since they differ nowhere";
  byId("arrays").hidden = false;
}

// The picture's own legend is too small to read on a phone.
function showLegend(svg) {
  for (const [height, mark] of byId("legend").querySelectorAll("svg").entries()) {
    mark.style.background = svg.querySelector("svg > rect").getAttribute("fill");
    mark.replaceChildren(svg.getElementById(`h${height}`).cloneNode());
  }
  byId("legend-scale").textContent = `The texture shows ${svg.getElementById("scale").textContent}.`;
  byId("legend").hidden = false;
}

async function draw(signal) {
  asked.look = typed("look");
  offer(null);
  const drawing = await (await ask("draw", values(), { signal })).json();
  const svg = reparsed(drawing);
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([drawing.files["edition.svg"]], { type: "image/svg+xml" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  signal.throwIfAborted();
  const preview = byId("preview");
  preview.getContext("2d").drawImage(image, 0, 0, preview.width, preview.height);
  preview.ariaLabel = svg.getElementById("description").textContent;
  showArrays(drawing);
  showLegend(svg);
  offer(drawing);
  say(summary.state, summary.conclusion);
}

function download(file) {
  const href = URL.createObjectURL(new Blob([drawn.files[file]], { type: "application/octet-stream" }));
  element("a", { href, download: nameOf(file) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function takeOpeningRecipe() {
  for (const [name, value] of Object.entries(OPENING)) byId(name).value = value;
}

export function takeTypedPile() {
  pile = typed("physics");
}

// Brings the result into line with the address. A pile that is only typed is not in that, and so does not run.
export function show() {
  if (!isSame(asked.pile, pile)) {
    asked = { pile };
    forget();
    attempt(prove, { leadsToProblem: true });
  } else if (summary?.state === "pass" && !isSame(asked.look, typed("look"))) {
    attempt(redraw);
  }
  showStatus();
}

// About twice what is needed, as a round number, so that a few more grains still fit.
function roomyCap(needed) {
  const unit = 10 ** Math.floor(Math.log10(2 * needed));
  return Math.min(Math.ceil((2 * needed) / unit) * unit, MOST_CAP);
}

for (const field of fields) {
  field.after(element("p", { id: `${field.name}-problem`, className: "problem" }));
  field.setAttribute("aria-describedby", `${field.name}-problem`);
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  runTypedPile();
});
form.addEventListener("input", ({ target }) => {
  // What crop may be depends on the size.
  showProblems({}, target.name === "size" ? [target, byId("crop")] : [target]);
  if (told[0] === "error" && drawn && !form.querySelector("[aria-invalid=true]")) told = [summary.state, summary.conclusion];
  // An empty crop is a number half typed.
  if (target.name !== "crop" || target.value.trim()) show();
});
byId("cancel").addEventListener("click", () => {
  request.abort();
  forget();
  say("", "Cancelled.");
  form.querySelector(".primary").focus();
});
byId("raise-cap").addEventListener("click", () => {
  byId("cap").value = roomyCap(summary.needed);
  form.querySelector(".primary").focus({ preventScroll: true });
  runTypedPile();
});
for (const button of downloads) button.addEventListener("click", () => download(button.dataset.file));
