// The Edition view. Whatever is on show or on offer belongs to the recipe that is in the form now.
import { valuesOf } from "./address.js";
import { SERVER_GONE, ask, byId, element, paint, rgb } from "./page.js";

// The whole disc, where the command's own defaults spill.
const OPENING = { size: 49, grains: 3800, palette: "nocturne", scale: "percentile" };
const form = byId("recipe");
export const fields = [...form.querySelectorAll("input, select")];
const downloads = [...document.querySelectorAll("[data-file]")];
const recipe = () => valuesOf(fields);
const textOf = (part) => JSON.stringify(valuesOf([...byId(part).elements]));
let request = null;
let summary = null;
let drawn = null;
// The two parts of the recipe that the result, or the request under way, is for.
let asked = {};

function say(state, words) {
  byId("status").replaceChildren(...(state ? [element("b", {}, state), ": "] : []), words);
}

function showProblems(problems = {}, within = fields) {
  for (const field of within) {
    byId(`${field.name}-problem`).textContent = problems[field.name] ?? "";
    field.ariaInvalid = String(field.name in problems);
  }
}

function offer(drawing) {
  drawn = drawing;
  for (const button of downloads) button.disabled = !drawn;
  byId("how-to-verify").hidden = !drawn;
  byId("verify-command").textContent = drawn ? `harness verify ${nameOf("edition.svg")}` : "";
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
  request?.abort();
  summary = null;
  offer(null);
  setRunning(false);
  clearPicture();
  byId("ledger").hidden = byId("raise-cap").hidden = true;
  byId("conservation").textContent = "";
}

// Runs `work` as the one current request, and shows its failure unless a newer one replaced it.
async function attempt(work) {
  request?.abort();
  const { signal } = (request = new AbortController());
  asked = { physics: textOf("physics"), look: textOf("look") };
  offer(null);
  showProblems();
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    setRunning(false);
    clearPicture();
    showProblems(error.problems);
    const bad = fields.find((field) => field.name in (error.problems ?? {}));
    say("error", bad ? "the recipe needs mending where it is marked" : error.message);
    if (work === prove) bad?.focus();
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
  byId("raise-cap").hidden = summary.state !== "incomplete";
}

async function prove(signal) {
  summary = null;
  setRunning(true);
  let stage = "Starting";
  say("", `${stage}…`);
  for await (const message of messages(await ask("run", recipe(), { signal }))) {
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

function run() {
  forget();
  attempt(prove);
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
  asked.look = textOf("look");
  const drawing = await (await ask("draw", recipe(), { signal })).json();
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

// Brings the result into line with the form. A pile that is being typed is not run until that is asked for.
export function show({ isTyped = false } = {}) {
  const isSamePile = asked.physics === textOf("physics");
  if (isSamePile && asked.look === textOf("look")) return;
  if (isSamePile && summary?.state === "pass") attempt(redraw);
  else if (!isTyped) run();
  else if (!isSamePile || byId("cancel").disabled) {
    forget();
    asked = {};
    say("", "The recipe has changed. Run it to see and prove the result.");
  }
}

for (const field of fields) {
  field.after(element("p", { id: `${field.name}-problem`, className: "problem" }));
  field.setAttribute("aria-describedby", `${field.name}-problem`);
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
  // On a phone the picture lies above the form.
  byId("status").scrollIntoView({ block: "nearest" });
});
form.addEventListener("input", ({ target }) => {
  // What crop may be depends on the size.
  showProblems({}, target.name === "size" ? [target, byId("crop")] : [target]);
  show({ isTyped: true });
});
byId("cancel").addEventListener("click", () => {
  forget();
  say("", "Cancelled.");
  form.querySelector(".primary").focus();
});
byId("raise-cap").addEventListener("click", () => {
  byId("cap").value = summary.needed;
  byId("cap").dispatchEvent(new Event("input", { bubbles: true }));
  form.querySelector(".primary").focus();
  run();
});
for (const button of downloads) button.addEventListener("click", () => download(button.dataset.file));
