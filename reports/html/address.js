// The address is the page's state: the view, the chosen mutant, the matrix's column, and the filters of every view.

const MATRIX_UNFILTERED = { find: "", in: "", verdict: "", checks: "", worth: "", killer: "", alone: "" };
const UNFILTERED = { ...MATRIX_UNFILTERED, age: "" };

function state() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const mutant = byId.get(fields.mutant);
  if (!Object.hasOwn(VIEWS, fields.view ?? ""))
    fields.view = !mutant ? "overview" : isMissed(mutant) ? "survivors" : "source";
  // The source shows the chosen mutant's file.
  if (fields.view === "source" && mutant) fields.file = pathOf(mutant);
  return fields;
}

const addressWith = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...state(), ...changes }).filter(([, value]) => value))}`;

// A link holds only what it changes. Its address is brought up to date whenever the state changes.
function link(changes, properties, ...children) {
  const made = element("a", { href: addressWith(changes), changes, ...properties }, children);
  made.dataset.link = "";
  return made;
}

const mutantLink = (mutant, properties, ...children) => link({ mutant: mutant.id }, properties, children);
const matrixLink = (filters, properties, text) =>
  link({ view: "matrix", mutant: "", column: "", ...MATRIX_UNFILTERED, ...filters }, properties, text);

function updateLinks() {
  for (const each of document.querySelectorAll("[data-link]")) each.href = addressWith(each.changes);
}

// For changes that are too small to be a step of the browser's history.
function replaceAddress(changes) {
  if (addressWith(changes) === addressWith({})) return;
  history.replaceState(history.state, "", addressWith(changes));
  show();
}
