// The Edition view. Whatever is on show or on offer belongs to the recipe that is in the form now.
import { ask, byId, element, paint, rgb } from "./page.js";

const form = byId("recipe");
const fields = [...form.querySelectorAll("input, select")];
const downloads = [...document.querySelectorAll("[data-file]")];
let request = null;
let summary = null;
let files = null;
let opened = false;

const recipe = () => Object.fromEntries(fields.map((field) => [field.name, field.value]));
const keepInAddress = () => history.replaceState(null, "", `?${new URLSearchParams(recipe())}${location.hash}`);

function say(state, words) {
  byId("status").replaceChildren(...(state ? [element("b", {}, state), ": "] : []), words);
}

function showProblems(problems = {}) {
  for (const field of fields) {
    byId(`${field.name}-problem`).textContent = problems[field.name] ?? "";
    field.ariaInvalid = String(field.name in problems);
  }
}

function offer(offered) {
  files = offered;
  for (const button of downloads) button.disabled = !files;
}

function setRunning(now) {
  byId("progress").hidden = byId("cancel").disabled = !now;
}

function clearPicture() {
  const preview = byId("preview");
  const context = preview.getContext("2d");
  context.reset();
  Object.assign(context, { font: "44px sans-serif", textAlign: "center", fillStyle: getComputedStyle(preview).color });
  preview.ariaLabel = "The picture appears once it is proved";
  context.fillText(preview.ariaLabel, preview.width / 2, preview.height / 3);
  byId("arrays").hidden = true;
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
  keepInAddress();
  offer(null);
  showProblems();
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 409) summary = null;
    setRunning(false);
    clearPicture();
    showProblems(error.problems);
    say("error", Object.keys(error.problems ?? {}).length ? "the recipe needs mending, see above" : error.message);
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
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

function run() {
  forget();
  return attempt(async (signal) => {
    setRunning(true);
    let stage = "Starting";
    say("", `${stage}…`);
    for await (const message of messages(await ask("run", recipe(), { signal }))) {
      signal.throwIfAborted();
      if (message.error) throw new Error(message.error);
      if (message.conservation) byId("conservation").textContent = message.conservation;
      if (message.state) summary = message;
      else Object.assign(byId("progress"), { max: message.total, value: message.done });
      if (message.stage && message.stage !== stage) say("", `${(stage = message.stage)}…`);
    }
    if (!summary) throw new Error("the run ended without a result");
    setRunning(false);
    showSummary();
    if (summary.state === "pass") await draw(signal);
    else say(summary.state, summary.conclusion);
  });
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

async function draw(signal) {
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
  offer(drawing.files);
  say(summary.state, summary.conclusion);
}

function download(name) {
  const href = URL.createObjectURL(new Blob([files[name]], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function open() {
  if (opened) return;
  opened = true;
  for (const [name, value] of new URLSearchParams(location.search)) {
    const field = fields.find((each) => each.name === name);
    if (!field) continue;
    // A choice that the list lacks is kept, so that the server can name what is wrong with it.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    field.value = value;
  }
  run();
}

for (const field of fields) {
  field.after(element("p", { id: `${field.name}-problem`, className: "problem" }));
  field.setAttribute("aria-describedby", `${field.name}-problem`);
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
byId("physics").addEventListener("input", () => {
  forget();
  say("", "The recipe has changed. Run it to see and prove the result.");
});
byId("look").addEventListener("input", () => {
  if (summary?.state === "pass") attempt(draw);
  else keepInAddress();
});
byId("cancel").addEventListener("click", () => {
  forget();
  say("", "Cancelled.");
  form.querySelector(".primary").focus();
});
byId("raise-cap").addEventListener("click", () => {
  byId("cap").value = summary.needed;
  form.querySelector(".primary").focus();
  run();
});
for (const button of downloads) button.addEventListener("click", () => download(button.dataset.file));
