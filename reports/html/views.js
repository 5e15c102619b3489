// The page drawn from its address. A form or a link only ever changes that.

// Each draws its section, and returns its `mutants` in order. It may name its own `scroller`. To bring a mutant into
// view, it gives either the `elementOf` that mutant or its own way to `reveal` one.
const VIEWS = {
  overview: drawOverview,
  survivors: drawSurvivors,
  source: drawSource,
  ...(data.isFull && { matrix: drawMatrix }),
  worth: drawWorth,
};
const drawn = {};
// How far each view was scrolled, by its name and filters. The history keeps this over a reload.
const places = history.state?.places ?? {};
let current = {};

function filtersOf(section, wanted) {
  const form = section.querySelector("form");
  for (const field of form?.querySelectorAll("[name]") ?? []) {
    if (field.value !== (wanted[field.name] ?? "")) field.value = wanted[field.name] ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  return Object.fromEntries(form ? new FormData(form) : []);
}

// A view is drawn again only when its own filters change, so "Show more" outlasts a look at another.
function viewFor(wanted) {
  const section = $(`#${wanted.view}`);
  const filters = filtersOf(section, wanted);
  const key = JSON.stringify([wanted.view, filters]);
  if (drawn[wanted.view]?.key !== key)
    drawn[wanted.view] = { key, scroller: $("#views"), ...VIEWS[wanted.view](section, filters) };
  return drawn[wanted.view];
}

function reveal(view, mutant) {
  if (view.reveal) return view.reveal(mutant);
  for (const each of document.querySelectorAll("#views :is(tr, .row, .entry)[aria-current]")) each.ariaCurrent = null;
  if (!mutant || !(view.showsEveryMutant || view.mutants.includes(mutant))) return;
  const shown = Object.assign(view.elementOf(mutant), { ariaCurrent: "true" });
  const [own, around] = [shown, view.scroller].map((each) => each.getBoundingClientRect());
  if (own.top < around.top || own.bottom > around.bottom)
    shown.scrollIntoView({ block: own.height < around.height ? "center" : "start" });
}

const clearing = () => link(UNFILTERED, {}, "Clear the filters");

// Views share their filters, so one that was set in another tab may hide things here.
function filterNotice(wanted) {
  const fields = [...$(`#${wanted.view}`).querySelectorAll("label [name]")];
  const told = fields
    .filter((field) => field.name in UNFILTERED && field.value)
    .map((field) => `“${field.selectedOptions?.[0].text ?? field.value}”`);
  return told.length ? [`Filtered by ${told.join(" and ")}. `, clearing()] : [];
}

function noticeFor(wanted, view, mutant, before) {
  if (!wanted.mutant) return filterNotice(wanted);
  if (!mutant) return [`This report has no mutant with the id ${wanted.mutant}. An id changes when its code does.`];
  if (wanted.view === "source" && before.name === "source" && before.mutant && before.mutant.file !== mutant.file)
    return [`You have left ${pathOf(before.mutant)}. This is ${pathOf(mutant)}.`];
  if (view.showsEveryMutant || view.mutants.includes(mutant)) return filterNotice(wanted);
  if (wanted.view === "survivors" && !isMissed(mutant))
    return [`${mutant.id} is not listed here, since its verdict is “${mutant.verdict}”.`];
  return [`The filters hide ${mutant.id}. `, clearing()];
}

// Next and Previous follow the order of the view.
function neighbour(step) {
  const { mutants } = current.view;
  const index = mutants.indexOf(current.mutant);
  return index < 0 ? (step > 0 ? mutants[0] : undefined) : mutants[index + step];
}

function showPanel(before) {
  const { view, mutant } = current;
  if (!mutant) return;
  const index = view.mutants.indexOf(mutant);
  $("#mutant .position").textContent = index < 0 ? "" : `${number(index + 1)} of ${number(view.mutants.length)}`;
  $("#previous").ariaDisabled = !neighbour(-1);
  $("#next").ariaDisabled = !neighbour(1);
  if (mutant !== before.mutant) {
    fill($("#mutant .details"), detailsOf(mutant));
    $("#mutant .details").scrollTop = 0;
  }
}

// The keyboard goes into the panel with a newly chosen mutant, and back to that mutant's entry when the panel closes.
function moveFocus(before, focused) {
  const isLost = !focused.isConnected || focused === document.body || !focused.checkVisibility();
  const staysPut = focused.matches("#mutant .bar *, input, select") || (before.mutant && focused === scroller);
  if (current.mutant && (isLost || (current.mutant !== before.mutant && !staysPut))) {
    $("#mutant .details").focus({ preventScroll: true });
  } else if (before.name && before.name !== current.name) {
    // The keys that scroll act on what has the focus, and a tab lies outside the view.
    current.view.scroller.focus({ preventScroll: true });
  } else if (isLost && before.mutant && current.view.scroller === scroller) {
    scroller.focus({ preventScroll: true });
  } else if (isLost) {
    const entry = before.view === current.view ? before.entry : null;
    const target = entry?.matches("a") ? entry : entry?.querySelector("a");
    (target ?? $("#views")).focus({ preventScroll: true });
  }
}

function show() {
  const [before, wanted, focused] = [current, state(), document.activeElement];
  const mutant = byId.get(wanted.mutant);
  for (const tab of document.querySelectorAll("nav a")) {
    $(`#${tab.dataset.view}`).hidden = tab.dataset.view !== wanted.view;
    tab.ariaCurrent = tab.dataset.view === wanted.view ? "page" : null;
    tab.href = addressWith({ view: tab.dataset.view });
  }
  $("#mutant").hidden = !mutant;
  const view = viewFor(wanted);
  const notice = noticeFor(wanted, view, mutant, before);
  fill($("#notice"), notice);
  $("#notice").hidden = !notice.length;
  if (view !== before.view) view.scroller.scrollTo(...(places[view.key] ?? [0, 0]));
  reveal(view, mutant);
  current = { view, mutant, name: wanted.view, entry: $(`#${wanted.view} [aria-current]`) };
  // Closing the panel widens the view, which moves everything in it.
  if (!mutant && before.view === view && !view.reveal) before.entry?.scrollIntoView({ block: "nearest" });
  showPanel(before);
  updateLinks();
  moveFocus(before, focused);
  keepPlace();
}

let saving;
function keepPlace() {
  const { key, scroller } = current.view;
  places[key] = [scroller.scrollLeft, scroller.scrollTop];
  // Browsers limit how often the history may be changed.
  clearTimeout(saving);
  saving = setTimeout(() => history.replaceState({ places }, ""), 100);
}

function step(by) {
  if (neighbour(by)) location.hash = addressWith({ mutant: neighbour(by).id, column: "" });
}

const closePanel = () => (location.hash = addressWith({ mutant: "" }));
const KEYS = { Escape: closePanel, n: () => step(1), p: () => step(-1) };

for (const form of document.querySelectorAll("form")) {
  form.addEventListener("submit", (event) => event.preventDefault());
  // Choosing another file of the source leaves the mutant behind.
  form.addEventListener("input", ({ target }) =>
    replaceAddress({ [target.name]: target.value, ...(target.name === "file" && { mutant: "" }) }),
  );
}
for (const select of document.querySelectorAll("[name=in], [name=file]")) {
  const missed = Map.groupBy(data.mutants.filter(isMissed), (mutant) => mutant.file);
  for (const [index, { path }] of data.files.entries())
    select.append(new Option(`${path} (${counted(missed.get(index)?.length ?? 0, "survivor")})`, path));
}
addEventListener("keydown", (event) => {
  const isTyping = event.key !== "Escape" && event.target.matches("input, select");
  if (current.mutant && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) KEYS[event.key]?.();
});
$("#previous").addEventListener("click", KEYS.p);
$("#next").addEventListener("click", KEYS.n);
$("#close").addEventListener("click", closePanel);
for (const each of [$("#views"), scroller]) each.addEventListener("scroll", keepPlace);
addEventListener("hashchange", show);
// Turning a phone lays everything out anew. Its address bar changes only the height, while the reader scrolls.
let width = innerWidth;
addEventListener("resize", () => width !== (width = innerWidth) && reveal(current.view, current.mutant));
show();
