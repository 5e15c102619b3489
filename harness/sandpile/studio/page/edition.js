// The Edition view. Events change `recipe`, `run` and `refusal`, and `render` shows those three and the form.
import { valuesOf, write } from "./address.js";
import { SERVER_GONE, ask, byId, element, paint, rgb } from "./page.js";

// The whole disc, where the command's own defaults spill.
const OPENING = { size: 49, grains: 3800, palette: "nocturne", scale: "percentile" };
const MOST_CAP = 1_000_000_000;
const form = byId("recipe");
export const fields = [...form.querySelectorAll("input, select")];
const downloads = [...document.querySelectorAll("[data-file]")];
const typed = () => valuesOf(fields);
const pileOf = (whole) => [...byId("physics").elements].map(({ name }) => whole[name]);
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const isMarked = (field) => field.name in refusal.problems;
const nameOf = (file) => file.replace(".", `-${run.picture.recipeId}.`);

// The recipe that the address holds.
let recipe = {};
export const values = () => recipe;
// What is known of its pile: `progress` while it runs, then a `summary` and a `picture`, or an early `ending`.
let run = {};
// What the last check of the form found: `problems` by field, or a `failure` to check it at all.
let refusal = { problems: {} };
let request = null;
let lastCheck = Promise.resolve();
let painted = null;

function status(isStale) {
  if (run.progress) return ["", `${run.progress.stage}…`];
  if (refusal.failure) return ["error", refusal.failure];
  if (fields.some(isMarked)) return ["error", "correct the marked fields"];
  if (run.ending && !isStale) return run.ending;
  if (isStale || !run.summary) return ["", "The recipe has changed. Run it to see and prove the result."];
  if (run.summary.state === "pass" && !run.picture) return ["", "Drawing…"];
  return [run.summary.state, run.summary.conclusion];
}

function render() {
  const { progress, summary, picture } = run;
  const isStale = !isSame(run.pile, pileOf(typed()));
  const [state, words] = status(isStale);
  const line = element("p", {}, ...(state ? [element("b", {}, state), ": "] : []), words);
  // A screen reader reads the status out whenever it is written.
  if (byId("status").textContent !== line.textContent) byId("status").replaceChildren(...line.childNodes);
  form.closest("section").classList.toggle("stale", isStale || state === "error");
  for (const field of fields) {
    byId(`${field.name}-problem`).textContent = refusal.problems[field.name] ?? "";
    field.ariaInvalid = String(isMarked(field));
  }

  byId("progress").hidden = byId("cancel").hidden = !progress;
  if (progress?.total) byId("progress").value = progress.done / progress.total;
  else byId("progress").removeAttribute("value");
  byId("raise-cap").hidden = state !== "incomplete";
  byId("conservation").textContent = run.conservation ?? "";
  byId("ledger").hidden = !summary;
  if (summary) showSummary(summary);

  const isOffered = isSame(picture?.recipe, typed());
  for (const button of downloads) button.disabled = !isOffered;
  byId("how-to-verify").hidden = !isOffered;
  if (isOffered) byId("verify-command").textContent = `harness verify ${nameOf("edition.svg")}`;
  // Painting is too slow to repeat for every report of progress.
  if (painted !== picture) showPicture(picture);
  painted = picture;
}

function showSummary(summary) {
  const row = ([head, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, head), ...cells.map((cell) => element("td", {}, cell)));
  for (const name of ["schedules", "invariants", "mutants"]) byId(name).replaceChildren(...summary[name].map(row));
}

function showPicture(picture) {
  const preview = byId("preview");
  const context = preview.getContext("2d");
  context.reset();
  preview.ariaLabel = picture?.svg.getElementById("description").textContent ?? "The picture appears once it is proved";
  byId("arrays").hidden = byId("legend").hidden = !picture;
  if (picture) {
    context.drawImage(picture.image, 0, 0, preview.width, preview.height);
    showArrays(picture);
    showLegend(picture.svg);
  } else {
    Object.assign(context, { font: "44px sans-serif", textAlign: "center", fillStyle: getComputedStyle(preview).color });
    context.fillText(preview.ariaLabel, preview.width / 2, preview.height / 3);
  }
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
}

// The picture's own legend is too small to read on a phone.
function showLegend(svg) {
  for (const [height, mark] of byId("legend").querySelectorAll("svg").entries()) {
    mark.style.background = svg.querySelector("svg > rect").getAttribute("fill");
    mark.replaceChildren(svg.getElementById(`h${height}`).cloneNode());
  }
  byId("legend-scale").textContent = `The texture shows ${svg.getElementById("scale").textContent}.`;
}

// Runs `work` as the one current request, and shows its failure unless a newer one replaced it.
async function attempt(work) {
  request?.abort();
  const { signal } = (request = new AbortController());
  run.ending = null;
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    run.progress = null;
    // Bad fields are left to `check`, which knows when they have been corrected.
    if (!fields.some((field) => error.problems?.[field.name])) run.ending = ["error", error.message];
  }
  render();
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

async function prove(signal) {
  run = { pile: pileOf(recipe), progress: { stage: "Starting" } };
  render();
  for await (const message of messages(await ask("run", recipe, { signal }))) {
    signal.throwIfAborted();
    if (message.error) throw new Error(message.error);
    if (message.conservation) run.conservation = message.conservation;
    if (message.state) Object.assign(run, { progress: null, summary: message });
    else run.progress = message;
    render();
  }
  if (!run.summary) throw new Error("the run ended without a result");
  if (run.summary.state === "pass") await draw(signal);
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

async function draw(signal) {
  const wanted = recipe;
  const drawing = await (await ask("draw", wanted, { signal })).json();
  const svg = reparsed(drawing);
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([drawing.files["edition.svg"]], { type: "image/svg+xml" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  signal.throwIfAborted();
  run.picture = { ...drawing, recipe: wanted, svg, image };
}

async function redraw(signal) {
  if (isSame(run.picture?.recipe, recipe)) return;
  // The server keeps only so many runs.
  await draw(signal).catch((error) => (error.status === 409 ? prove(signal) : Promise.reject(error)));
}

// Marks the bad fields, and returns whether there are none. It has its own requests, so it cannot end a run.
// Checks are sent one at a time, so that the last answer is about the latest form.
function check(asked, mayMark = () => true) {
  lastCheck = lastCheck.then(async () => {
    const error = await ask("check", asked).then(() => null, (refused) => refused);
    const problems = Object.entries(error?.problems ?? {}).filter(([name]) => mayMark(byId(name)));
    refusal = { problems: Object.fromEntries(problems), failure: error?.problems ? null : error?.message };
    render();
    return !error;
  });
  return lastCheck;
}

const focusFirstMark = () => fields.find(isMarked)?.focus();

// Each recipe gets its own entry in the history, so that a later one cannot overwrite any part of it.
function accept(asked) {
  recipe = asked;
  write(recipe, { isStep: true });
}

async function runTyped() {
  const asked = typed();
  if (!(await check(asked))) return focusFirstMark();
  accept(asked);
  attempt(prove);
  // On a phone the picture lies above the form.
  byId("preview").scrollIntoView({ block: "nearest" });
}

async function followTyping() {
  const asked = typed();
  render();
  // A pile's number or an empty crop may be half typed, so those are first marked by "Run and prove".
  const isValid = await check(asked, (field) => isMarked(field) || (field.name === "crop" && asked.crop.trim()));
  const isNewLook = isSame(pileOf(asked), run.pile) && !isSame(asked, recipe);
  if (!isValid || !isNewLook || !isSame(asked, typed())) return;
  accept(asked);
  // A run in progress draws the latest look when it ends.
  if (run.summary?.state === "pass") attempt(redraw);
}

function download(file) {
  const href = URL.createObjectURL(new Blob([run.picture.files[file]], { type: "application/octet-stream" }));
  element("a", { href, download: nameOf(file) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function takeOpeningRecipe() {
  for (const [name, value] of Object.entries(OPENING)) byId(name).value = value;
}

export function takeTypedRecipe() {
  recipe = typed();
}

// Brings the result into line with the address. A pile that is only typed is not in that, and so does not run.
export function show() {
  if (!isSame(run.pile, pileOf(recipe))) attempt(prove);
  else if (run.summary?.state === "pass") attempt(redraw);
  render();
  check(typed()).then(focusFirstMark);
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
  runTyped();
});
form.addEventListener("input", followTyping);
byId("cancel").addEventListener("click", () => {
  request.abort();
  run = { pile: run.pile, ending: ["", "Cancelled."] };
  render();
  form.querySelector(".primary").focus();
});
byId("raise-cap").addEventListener("click", () => {
  byId("cap").value = roomyCap(run.summary.needed);
  form.querySelector(".primary").focus({ preventScroll: true });
  runTyped();
});
for (const button of downloads) button.addEventListener("click", () => download(button.dataset.file));
